"""Which filters let a query skip files, in plain words."""

from collections.abc import Iterable

from cognee_iceberg.model import PartitionField

_COMPARISONS = "=, IN or a range"


def pruning_filters(fields: Iterable[PartitionField]) -> list[str]:
    """One for each partition field whose transform is known to prune."""
    return [said for field in fields if (said := _filter(field))]


def _filter(field: PartitionField) -> str | None:
    transform, _, argument = field.transform.lower().removesuffix("]").partition("[")
    match transform:
        case "identity":
            return f"{_COMPARISONS} on {field.source}"
        case "year" | "month" | "day" | "hour":
            return f"{_COMPARISONS} on {field.source} itself reads only the {transform}s it covers"
        case "bucket":
            return (
                f"= or IN on {field.source} reads one of {argument} buckets for each value, "
                "and a range reads all"
            )
        case "truncate":
            return f"{_COMPARISONS} on {field.source}, or a prefix (LIKE 'ab%') if it is text"
    return None
