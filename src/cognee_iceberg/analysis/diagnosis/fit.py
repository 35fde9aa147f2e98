"""How well one kind of trouble accounts for another, given how it reaches it."""

from enum import IntEnum

from cognee_iceberg.analysis.diagnosis.spread import Reach
from cognee_iceberg.analysis.diagnosis.suspects import MIGRATIONS, STOPPED, Suspect

_CHANGE_ROWS = ("volume_anomaly", "duplicate_load", "rollback", "view_sql_changed", *STOPPED)


class Fit(IntEnum):
    NONE = 0
    PLAUSIBLE = 1
    LIKELY = 2


def fit(cause: Suspect, symptom: Suspect, reach: Reach) -> Fit:
    column, same_table = symptom.where.column, cause.where.whole == symptom.where.whole
    if not reach.touches(column):
        return Fit.NONE
    feeds, decides_rows = reach.feeds(column), reach.whole or reach.rows
    match symptom.kind:
        case "broken_view":
            likely = cause.kind == "broken_view"
            plausible = same_table and cause.kind == "view_sql_changed"
        case "failed_run":
            likely = cause.kind in ("broken_view", "broken_job")
            name = cause.former_name or cause.where.column
            plausible = bool(cause.change and name) and name in symptom.evidence
        case "duplicate_load":  # A job may load its last input again while no new one comes.
            likely, plausible = cause.kind == "duplicate_load", cause.kind in STOPPED
        case "volume_anomaly" | "overdue":
            likely = decides_rows and cause.kind in _CHANGE_ROWS
            plausible = decides_rows or (reach.untraced and cause.kind not in MIGRATIONS)
        case "failed_test":
            likely, plausible = feeds and not cause.change, feeds or reach.rows
        case "null_spike" if cause.kind == "null_spike":
            namesake = reach.untraced and cause.where.column.casefold() == column.casefold()
            likely, plausible = feeds or namesake, True
        case "null_spike" if cause.kind in ("broken_job", "view_sql_changed"):
            likely, plausible = feeds, True
        case "null_spike" if cause.change or cause.kind == "failed_test":
            likely, plausible = same_table and cause.kind in MIGRATIONS, True
        case "null_spike" if cause.kind != "duplicate_load":
            # Rows that one side of a join lacks become nulls in the columns that it gives.
            likely, plausible = False, reach.untraced or (reach.rows and reach.gives(column))
        case _:
            return Fit.NONE
    return Fit.LIKELY if likely else Fit.PLAUSIBLE if plausible else Fit.NONE
