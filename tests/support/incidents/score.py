"""Syncs and imports a written pipeline as a user would, and asks its question."""

import asyncio
import shutil
from pathlib import Path

import time_machine

import cognee_iceberg
from cognee_iceberg.render.diagnosis import Diagnosis
from tests.support.incidents.generate import Case


def ask(case: Case, root: Path, home: Path, *, stats: bool) -> Diagnosis:
    folder, catalog = root / str(case.seed), home / "catalog.db"
    settings = {"uri": f"sqlite:///{catalog}"}
    for number, moment in enumerate(case.synced_at):
        shutil.copy(folder / f"catalog-{number}.db", catalog)
        with time_machine.travel(moment):
            asyncio.run(
                cognee_iceberg.sync(
                    "lake", properties=settings, cognee=False, stats=stats, home=home
                )
            )
    options = {"dialect": "spark"} if case.lineage == "sql" else {}
    getattr(cognee_iceberg, f"import_{case.lineage}")(folder / "jobs", home=home, **options)
    return cognee_iceberg.Lakehouse(home).diagnose(case.table, column=case.column, since=case.since)


def is_right(case: Case, found: Diagnosis) -> bool:
    if not (case.fault and found.causes):
        return not (case.fault or found.causes)
    first = found.causes[0]
    return first.table == case.cause_table and first.kind in case.cause_kinds
