"""Small words for the tests of catalogs."""

from tests.support import forge


def table(*columns, **options):
    return forge.table([(name, "long") for name in columns or ["id"]], **options)


def counts(report):
    return report.added, report.updated, report.unchanged, report.removed


def failures(report):
    return [(failure.name, failure.cause) for failure in report.failed]


def everywhere(namespace):
    return True
