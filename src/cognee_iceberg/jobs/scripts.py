"""SQL scripts as jobs. Each file is one job, and one session with its own USE, SET and views."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import pairwise

from msgspec.structs import replace

from cognee_iceberg.errors import InputError
from cognee_iceberg.jobs import connectors
from cognee_iceberg.jobs.openlineage.naming import address
from cognee_iceberg.jobs.secret_names import mask_name, mask_tokens
from cognee_iceberg.jobs.variables import Variables
from cognee_iceberg.lineage.relation import UNKNOWN, Relation
from cognee_iceberg.lineage.sql import UntraceableError
from cognee_iceberg.lineage.statements import (
    Statement,
    Term,
    dropped_by,
    read_statement,
    renamed_by,
    split_script,
    take_name,
    terms_of,
)
from cognee_iceberg.lineage.writes import completed, is_temporary, trace_write
from cognee_iceberg.metadata.masking import mask_sql, mask_text
from cognee_iceberg.model import Identifier, dotted
from cognee_iceberg.model.jobs import Dataset, Holder, Job, Sql, Unparsed, Write, holder_of
from cognee_iceberg.model.names import fold_case
from cognee_iceberg.model.sql_tokens import tokenize_as
from cognee_iceberg.words import vocabulary

MAX_TEMPORARY = 500
"""How many temporary views and tables one statement may need."""

_MAINTENANCE = vocabulary(
    """add analyze begin call clear comment commit compute deallocate declare desc describe end
    explain grant invalidate list msck optimize pragma prepare refresh repair reset restore revoke
    rollback select set show start truncate uncache unset vacuum"""
)
_UNTRACED = vocabulary("copy execute load unload")
"""They may write a table, in ways that we do not follow."""
_VERBS = _MAINTENANCE | vocabulary(
    "alter cache create delete drop from insert merge replace table update use values with ("
)
_SETTING = re.compile(
    r"set\s+(?:(?:var|variable|session)\s+)?'?([^\s=']+)'?\s*=\s*(.*)", re.IGNORECASE | re.DOTALL
)
_ONLY_MENTIONS = vocabulary("deny explain grant prepare revoke show")
"""They may hold the words of a write, and run none."""
_WRITES = {("insert", "into"), ("insert", "overwrite"), ("merge", "into"), ("as", "select")}
_VARIABLE_FROM_QUERY = re.compile(
    r"(?:declare|set\s+var(?:iable)?)\s.*\(\s*select\b", re.IGNORECASE | re.DOTALL
)
_DECLARATION = re.compile(
    r"declare\s+(?:or\s+replace\s+)?(?:var(?:iable)?\s+)?(\w+)", re.IGNORECASE
)
_DIRECTORY = re.compile(r"""\bdirectory\s+['"]([^'"]+)""", re.IGNORECASE)
_NOTEBOOK_CELL = re.compile(r"^-- COMMAND -{10}(?=\r?$)", re.MULTILINE)
_CONSTANT_ROWS = re.compile(r"values\b(?!.*\bselect\b)", re.IGNORECASE | re.DOTALL)
_WORD = re.compile(r"`([^`]+)`|\"([^\"]+)\"|(\w+)")


def read_script(
    name: str, script: str, dialect: str, variables: Mapping[str, str]
) -> tuple[Job, list[Unparsed]]:
    """The job, and the statements that could not be made writes.

    A write whose query cannot be parsed stays in the job, and is reported when that is linked.
    """
    name, script = mask_tokens(name), mask_tokens(script)
    script = _NOTEBOOK_CELL.sub(";", script)  # In a Databricks notebook, a cell ends a statement.
    for last in tokenize_as(script, dialect)[-1:]:
        if last.opening not in ("", "--", "//", "#") and not last.closing:
            line = script.count("\n", 0, last.start) + 1
            raise InputError(
                f"{name} ends inside the {last.opening} that opens on line {line}. "
                "It is cut short, or is in another dialect."
            )
    session, failures, line, counted = _Session(dialect, Variables(variables)), [], 1, 0
    for offset, sql in split_script(script, dialect):
        line, counted = line + script.count("\n", counted, offset), offset
        try:
            session.run(sql, line)
        except UntraceableError as error:
            failures.append(Unparsed(f"{name}:{line}", mask_text(str(error))))
    if failures and not session.understood:
        raise InputError(f"{name} holds no SQL statement.")
    return Job(name, tuple(session.writes), tuple(session.schemas.items())), failures


class _Session:
    def __init__(self, dialect: str, variables: Variables) -> None:
        self.writes: list[Write] = []
        self.schemas: dict[Dataset, tuple[str, ...]] = {}
        self.understood = False
        """Whether any statement began as one of SQL does."""
        self._dialect, self._variables = dialect, variables
        self._namespace: Identifier = ()
        self._staged: list[tuple[str, Sql]] = []
        """The statements that wrote temporary views and tables."""
        self._temporary: dict[str, set[int]] = {}
        """By name, which of those each needs."""
        self._foreign: dict[Identifier, str] = {}
        """The label of each table that is declared as another system's."""
        self._aliases: dict[Identifier, Identifier] = {}
        self._written: dict[str, list[int]] = defaultdict(list)
        """By the label of their output, the places of the writes."""
        self._read: set[str] = set()
        self._declared: set[str] = set()

    def run(self, sql: str, line: int) -> None:
        first = terms_of(sql[:30], self._dialect)[0].word
        if first not in _VERBS and first not in _UNTRACED:
            raise UntraceableError("it does not begin as a SQL statement does")
        self.understood = True
        if first in _UNTRACED:
            raise UntraceableError(f"{first.upper()} is not traced")
        if first in _MAINTENANCE or first in ("alter", "drop", "use"):
            self._check_writes_nothing(first, sql)
        if declaration := _DECLARATION.match(sql):
            self._declared.add(declaration[1].casefold())
        if _VARIABLE_FROM_QUERY.match(sql):
            raise UntraceableError("a variable that a query sets is not traced")
        if setting := _SETTING.fullmatch(sql):
            with suppress(UntraceableError):
                self._variables.set(setting[1], self._variables.fill(setting[2], self._dialect))
            return
        if first == "call" and "create_changelog_view" in sql.lower():
            self._changelog(self._variables.fill(sql, self._dialect), line)
        if first in _MAINTENANCE:
            return
        sql = self._variables.fill(sql, self._dialect)
        statement = read_statement(sql, self._dialect)
        if not statement.verb:
            self._other(terms_of(sql, self._dialect))
        elif not statement.target:
            if not (folder := _DIRECTORY.search(sql)):
                raise UntraceableError("it names no table to write to")
            self._write(statement, sql, line, Dataset(address(folder[1]), holder="other"))
        elif not statement.body and connectors.is_foreign(statement, sql):
            name = completed(statement.target, self._namespace)
            self._foreign[fold_case(name)] = connectors.foreign_label(sql)
            if columns := connectors.declared_columns(statement, sql):
                self.schemas[self._dataset(name)] = tuple(columns)
        elif not statement.body and (table := connectors.iceberg_table(statement, sql)):
            self._view(statement.target[0], "*", table, line)
            self._aliases[fold_case(statement.target)] = table
        elif table := self._aliases.get(fold_case(statement.target), ()):
            self._write(statement, sql, line, self._dataset(table))
        else:
            self._write(statement, sql, line)

    def _check_writes_nothing(self, first: str, sql: str) -> None:
        """A statement that is skipped must not take a write with it."""
        words = [term.word for term in terms_of(sql, self._dialect)]
        if first not in _ONLY_MENTIONS and not _WRITES.isdisjoint(pairwise(words)):
            raise UntraceableError(
                f"a write inside {first.upper()} is not traced; is a semicolon missing?"
            )

    def _changelog(self, sql: str, line: int) -> None:
        """Iceberg's procedure makes a temporary view of a table's changes."""
        options = connectors.options_of(sql)
        strings = (t.body for t in tokenize_as(sql, self._dialect) if t.kind == "string")
        table = tuple((options.get("table") or next(strings, "")).split("."))
        columns = "*, 0 AS _change_type, 0 AS _change_ordinal, 0 AS _commit_snapshot_id"
        self._view(options.get("changelog_view", f"{table[-1]}_changes"), columns, table, line)

    def _view(self, name: str, columns: str, table: Identifier, line: int) -> None:
        view, *parts = (f"`{part.replace('`', '')}`" for part in (name, *table))
        sql = f"CREATE TEMPORARY VIEW {view} AS SELECT {columns} FROM {'.'.join(parts)}"
        if (statement := read_statement(sql, self._dialect)).target:
            self._write(statement, sql, line)

    def _write(
        self, statement: Statement, text: str, line: int, output: Dataset | None = None
    ) -> None:
        """`output` is given where the statement's target is not its name."""
        name = "".join(statement.target[-1:]).casefold()
        is_new = statement.verb == "create"
        temporary = statement.temporary or (
            is_temporary(statement.target, self._temporary) and not is_new and not output
        )
        if not temporary and (
            (is_new and not statement.body) or _CONSTANT_ROWS.match(statement.body)
        ):
            return
        words = {"".join(word).casefold() for word in _WORD.findall(statement.body)}
        words.update([name] if temporary and not is_new else [])
        needed = {at for word in words for at in self._temporary.get(word, ())}
        if len(needed) > MAX_TEMPORARY:
            raise UntraceableError(f"it needs more than {MAX_TEMPORARY} temporary views")
        variables = words & self._declared
        variables.update(each for at in needed for each in self._staged[at][1].variables)
        sql = Sql(mask_sql(text, self._dialect), self._dialect, self._namespace, line=line)
        sql = replace(sql, variables=tuple(sorted(variables)))
        if temporary:
            if is_new:
                self._check_writes_nothing("create", statement.body)
            self._temporary[name] = needed | {len(self._staged)}
            self._staged.append((name, sql))
            return
        sql = replace(sql, temporary=tuple(self._staged[at] for at in sorted(needed)))
        inputs: dict[Dataset, Relation] = {}
        # Linking traces it again with the columns known, and reports any error.
        trace_write(sql, lambda name: inputs.setdefault(self._dataset(name), UNKNOWN), UNKNOWN)
        output = output or self._dataset(completed(statement.target, self._namespace))
        self._read.update(dataset.label for dataset in inputs if dataset != output)
        self._add(Write(output, tuple(inputs), sql=sql))

    def _add(self, write: Write) -> None:
        self._written[write.output.label].append(len(self.writes))
        self.writes.append(write)

    def _other(self, terms: Sequence[Term]) -> None:
        dropped, (old, new) = dropped_by(terms), renamed_by(terms)
        if terms[0].word == "use":
            self._use(terms[1:])
        elif is_temporary(dropped, self._temporary):
            del self._temporary[dropped[-1].casefold()]
        elif new:
            self._rename(completed(old, self._namespace), new)

    def _use(self, terms: Sequence[Term]) -> None:
        kind = terms[0].word if len(terms) > 1 and terms[1].word != "." else ""
        name, _ = take_name(terms[1:] if kind else terms)
        if kind == "catalog" or (kind == "database" and self._dialect == "snowflake"):
            self._namespace = (*name, "default")
        elif kind in ("", "schema", "database", "namespace"):
            self._namespace = (*self._namespace[:-1], *name) if len(name) == 1 else name

    def _rename(self, old: Identifier, new: Identifier) -> None:
        """A table that is built under one name and then swapped in is written as the other."""
        built, renamed = self._dataset(old).label, self._dataset((*old[: -len(new)], *new))
        for at in self._written.pop(built, ()):
            moved = replace(self.writes[at], output=renamed)
            if built in self._read:  # What read it meanwhile knows it by the old name.
                self._add(moved)
            else:
                self.writes[at] = moved
                self._written[renamed.label].append(at)

    def _dataset(self, name: Identifier) -> Dataset:
        name = tuple(map(mask_name, name))
        label = self._foreign.get(fold_case(name))
        holder: Holder = holder_of(self._dialect) if label is None else "other"
        return Dataset(label or dotted(name).casefold(), name, holder=holder)
