"""What `diagnose` returns, and how it reads as sections."""

from collections.abc import Iterator
from datetime import datetime

from cognee_iceberg.model import Endpoint, Value
from cognee_iceberg.model.annotations import Annotation
from cognee_iceberg.render import notes, phrases
from cognee_iceberg.render.lineage import Affected
from cognee_iceberg.render.sections import OVERVIEW, Item, Section, SectionedAnswer
from cognee_iceberg.text import counted, plain

MOST_EFFECTS = 10


class Symptom(Value, frozen=True, kw_only=True):
    """Something that was seen to go wrong."""

    catalog: str
    table: str
    column: str | None
    kind: str
    """That of a finding, or `broken_job` for a job that reads what was dropped or renamed."""
    at: datetime
    evidence: str
    exact: bool = True
    """False means "no later than `at`"."""
    commit: str | None = None
    job: str | None = None
    ended_at: datetime | None = None
    """When the table's loads were sound again. The rows of the bad ones may still be there."""

    @property
    def subject(self) -> str:
        return f"{self.table}.{self.column}" if self.column else self.table

    @property
    def what(self) -> str:
        return self.kind.replace("_", " ").replace("sql", "SQL")

    def item(self, label: str = "") -> Item:
        when = phrases.time(self.at, exact=self.exact)
        if label:
            return Item(label, f"{self.what} in {self.subject}, {when}: {self.evidence}")
        return Item(self.subject, f"{when}: {self.evidence}", (self.what,))


class RootCause(Symptom, frozen=True, kw_only=True):
    """A finding or a change that nothing upstream accounts for. Its `kind` is theirs."""

    path: tuple[str, ...]
    """The tables from its own to the one asked about, or else to the last that shows its effect."""
    route: tuple[Endpoint, ...] = ()
    """The same, each with its catalog."""
    effects: tuple[Symptom, ...] = ()
    """The first of the symptoms that it accounts for, earliest first."""
    total_effects: int = 0
    reaches: int = 0
    """How many tables, views and dashboards lie downstream of it."""
    owner: str | None = None
    notes: tuple[Annotation, ...] = ()
    """What people and agents have said of its table or column, deprecations included."""

    def section(self, number: int) -> Section:
        more = self.total_effects - len(self.effects)
        items = [
            Item("When", phrases.time(self.at, exact=self.exact)),
            Item("Evidence", self.evidence),
            Item("Commit", self.commit or ""),
            Item("Job", self.job or ""),
            Item("Sound again", phrases.time(self.ended_at) if self.ended_at else ""),
            Item("Path", " -> ".join(self.path) if len(self.path) > 1 else ""),
            *(effect.item("Led to") for effect in self.effects),
            Item("Led to", f"{more:,} more" if more else ""),
            Item("Downstream", f"{self.reaches:,} in all" if self.reaches else ""),
            Item("Owner", self.owner or ""),
            *notes.section(self.notes).items,
        ]
        title = plain(f"Cause {number}: {self.what} in {self.subject}")
        return Section(title, [item for item in items if item.text])


class Diagnosis(SectionedAnswer, frozen=True, kw_only=True):
    """Of one table, or of the whole lakehouse. Each list has at most `limit` entries."""

    table: str | None
    column: str | None
    since: datetime | None
    symptoms: list[Symptom]
    """Earliest first."""
    causes: list[RootCause]
    """The likeliest first. For the lakehouse, the most harmful first."""
    affected: list[Affected]
    """What else lies downstream of these causes."""
    unknown: list[str]
    """What could not be seen, and what to run to see it."""
    total_symptoms: int
    total_causes: int
    total_affected: int

    def title(self) -> str:
        subject = ".".join(filter(None, (self.table, self.column))) or "the lakehouse"
        since = f" since {phrases.time(self.since)}" if self.since else ""
        return plain(f"Diagnosis of {subject}{since}")

    def sections(self) -> list[Section]:
        affected = [
            Item(name, "; ".join(filter(None, rest)))
            for each in self.affected
            for name, *rest in each.rows("")
        ]
        every = [
            Section(OVERVIEW, list(self._overview())),
            *(cause.section(number) for number, cause in enumerate(self.causes, 1)),
            # For the lakehouse they would repeat the causes and their effects.
            Section(
                "Symptoms", [s.item() for s in self.symptoms if self.table], self.total_symptoms
            ),
            Section("Not seen", [Item("", text) for text in self.unknown]),
            Section("Also affected", affected, self.total_affected),
        ]
        return [section for section in every if section.items]

    def _overview(self) -> Iterator[Item]:
        if not self.causes:
            yield Item("", "No cause was found." if self.table else "No incident was found.")
            return
        first, shown = self.causes[0], len(self.causes)
        cut = f" The first {shown:,} follow." if shown < self.total_causes else ""
        if not self.table:
            yield Item(
                "", f"{counted(self.total_causes, 'incident')}, the most harmful first.{cut}"
            )
            return
        yield Item("", f"The likeliest cause is: {first.what} in {first.subject}.{cut}")
        if not self.symptoms:
            yield Item("", f"{self.table} shows no symptom itself, but this reaches it.")
