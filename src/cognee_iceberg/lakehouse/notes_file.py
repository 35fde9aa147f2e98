"""Annotations as one YAML file, which a team can keep in git."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple
from unicodedata import normalize

import msgspec
import yaml

from cognee_iceberg.analysis.annotations import accepted, new_id
from cognee_iceberg.errors import InputError
from cognee_iceberg.home import PathLike
from cognee_iceberg.lakehouse.annotating import MAX_ANNOTATIONS
from cognee_iceberg.metadata.masking import mask_error
from cognee_iceberg.model import dotted, split
from cognee_iceberg.model.annotations import Annotation
from cognee_iceberg.model.times import from_millis, now, to_millis
from cognee_iceberg.text import clipped, folded, suggest

MAX_BYTES = 100_000_000

_KEY = "annotations"
_SHAPE = f"The file must be `{_KEY}:` and a list of entries, each of plain keys and values."
_NULLS = ("", "~", "null", "Null", "NULL")
_PARSER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)

_FIELDS = [name for name in Annotation.__struct_fields__ if name != "changed"]
"""An entry's keys, in the order that they are written."""
_ID = re.compile(r"\w[\w-]{0,39}")
_NAME = re.compile(r"[^\x00]{1,500}")
"""PostgreSQL refuses a NUL in text, and a long key in an index."""
_LOOK_ALIKES = {
    r"\A\s*(```|~~~)": "Remove the code fence from around it",
    r"(?m)^ *\t": "Indent with spaces, not tabs",
    r"(?m)^[ -]*(\w+:)?\xa0": "It has no-break spaces where YAML needs plain ones",
}
"""What makes a file that looks right no YAML."""


class ImportedAnnotation(NamedTuple):
    said: Annotation
    dated: bool
    """Whether the file gave its time."""


class _Dumper(yaml.SafeDumper):
    def represent_text(self, text: str) -> yaml.ScalarNode:
        """Lines stay lines, so that an edit is a small diff. Only quotes can hold escapes."""
        style = '"' if not text.replace("\n", "").isprintable() else "|" if "\n" in text else None
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)

    def write_double_quoted(self, text: str, split: bool = True) -> None:
        """PyYAML would write direction overrides as they are, into terminals and reviews."""
        self.allow_unicode = text.replace("\n", "").isprintable()
        super().write_double_quoted(text, split)
        self.allow_unicode = True


_Dumper.add_representer(str, _Dumper.represent_text)


def dump(annotations: Iterable[Annotation]) -> str:
    """In an order that depends only on what they say."""
    entries = []
    for said in sorted(
        annotations, key=lambda a: (a.catalog, a.table, a.column or "", a.kind, a.at, a.id)
    ):
        values = msgspec.structs.asdict(said)
        values["at"] = said.at.isoformat(timespec="milliseconds").replace("+00:00", "Z")
        if said.target_catalog == said.catalog:
            values["target_catalog"] = None
        entries.append({key: values[key] for key in _FIELDS if values[key]})
    return yaml.dump(
        {_KEY: entries}, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=math.inf
    )


def load(
    path: PathLike, catalogs: Sequence[str], author: str, refusal: str = "Nothing was imported."
) -> list[ImportedAnnotation]:
    """Every entry, checked and masked. `catalogs` are the synced ones. `refusal` opens an error."""
    try:
        with Path(path).open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    if len(content) > MAX_BYTES:
        raise InputError(f"{path} is larger than {MAX_BYTES // 10**6} MB, the limit.")
    if not content.strip():
        raise InputError(f"{refusal} {path} is empty.")
    parser, moment, entries = _Parser(content), now(), dict[str, ImportedAnnotation]()
    try:
        for values in parser.entries():
            entry = _entry(values, catalogs, author, moment)
            if entries.setdefault(entry.said.id, entry) is not entry:
                raise InputError(f"An earlier entry has the id {entry.said.id} too.")
            if len(entries) > MAX_ANNOTATIONS:
                raise InputError(f"A store holds at most {MAX_ANNOTATIONS:,} annotations.")
    except (yaml.YAMLError, msgspec.ValidationError, InputError) as error:
        line, cause = parser.line, str(error)
        if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
            line, cause = error.problem_mark.line + 1, f"It is not valid YAML: {error.problem}"
        elif isinstance(error, yaml.YAMLError):
            cause = f"It is not text in UTF-8 or UTF-16: {cause.splitlines()[0]}"
        cause = clipped(mask_error(cause), 400).removesuffix(".")
        if isinstance(error, yaml.MarkedYAMLError) or str(error) == _SHAPE:
            text = content.decode(errors="replace")
            cause += "".join(
                f". {fix}" for form, fix in _LOOK_ALIKES.items() if re.search(form, text)
            )
        raise InputError(f"{refusal} {path}, line {line}: {cause}.") from None
    return list(entries.values())


class _Parser:
    """Reads YAML's events, so that no tag, alias or nesting is ever built into a value.

    Every value is then text, also `no`, `007` and a date.
    """

    def __init__(self, content: bytes) -> None:
        self._events: Iterator[yaml.Event] = yaml.parse(content, _PARSER)
        self.line = 1
        """Where the entry in hand starts, or else the last event."""

    def entries(self) -> Iterator[dict[str, str]]:
        for start in (yaml.StreamStartEvent, yaml.DocumentStartEvent, yaml.MappingStartEvent):
            self._next(start)
        if _text(self._next(yaml.ScalarEvent)) != _KEY:
            raise InputError(_SHAPE)
        first = self._next(yaml.SequenceStartEvent, yaml.ScalarEvent)
        if _text(first):
            raise InputError(_SHAPE)
        while isinstance(first, yaml.SequenceStartEvent) and isinstance(
            self._next(yaml.MappingStartEvent, yaml.SequenceEndEvent), yaml.MappingStartEvent
        ):
            yield self._entry()
        for end in (yaml.MappingEndEvent, yaml.DocumentEndEvent, yaml.StreamEndEvent):
            self._next(end)

    def _entry(self) -> dict[str, str]:
        start, values = self.line, dict[str, str]()
        while isinstance(
            key := self._next(yaml.ScalarEvent, yaml.MappingEndEvent), yaml.ScalarEvent
        ):
            if key.value in values:
                raise InputError(f"The key {key.value!r} is there twice. Is a `-` missing?")
            values[key.value] = _text(self._next(yaml.ScalarEvent))
        self.line = start
        return {key: value for key, value in values.items() if value}

    def _next(self, *expected: type[yaml.Event]) -> yaml.Event:
        event = next(self._events)
        self.line = event.start_mark.line + 1 if event.start_mark else self.line
        if isinstance(event, yaml.AliasEvent) or getattr(event, "tag", None):
            raise InputError("Aliases and tags are not read. Write the value out, in quotes.")
        if not isinstance(event, expected):
            raise InputError(_SHAPE)
        return event


def _text(event: yaml.Event) -> str:
    """Empty for a null, and for what is no scalar."""
    is_text = isinstance(event, yaml.ScalarEvent) and (event.style or event.value not in _NULLS)
    return str(getattr(event, "value", "")) if is_text else ""


def _entry(
    given: dict[str, str], catalogs: Sequence[str], author: str, moment: datetime
) -> ImportedAnnotation:
    def spelled(catalog: str) -> str:
        alike = (each for each in catalogs if _plainly(each) == _plainly(catalog))
        return catalog if catalog in catalogs else next(alike, catalog)

    _check_fields(given)
    if "catalog" not in given and len(catalogs) != 1:
        raise InputError("The entry needs a `catalog`, unless exactly one is synced.")
    catalog, far = spelled(given.get("catalog") or catalogs[0]), given.get("target_table")
    values: dict[str, Any] = {"id": new_id(), "author": author, **given} | {
        "catalog": catalog,
        "table": dotted(split(given["table"].strip())),
        "kind": re.sub("[ -]", "_", _plainly(given["kind"])),
        "target_catalog": far and spelled(given.get("target_catalog", catalog)),
        "target_table": far and dotted(split(far.strip())),
        "at": from_millis(to_millis(_time(given["at"]))) if "at" in given else moment,
    }
    return ImportedAnnotation(accepted(msgspec.convert(values, Annotation)), "at" in given)


def _check_fields(given: dict[str, str]) -> None:
    for key in given:
        if key not in _FIELDS:
            raise InputError(f"The entry has an unknown field `{key}`.{suggest(key, _FIELDS)}")
    for key in ("table", "kind"):
        if key not in given:
            raise InputError(f"The entry is missing required field `{key}`.")
    if not _ID.fullmatch(given.get("id", "new")):
        raise InputError("An `id` has up to 40 letters, digits and dashes.")
    for key in given.keys() & {"catalog", "table", "target_catalog", "target_table"}:
        if not _NAME.fullmatch(given[key]):
            raise InputError(f"A `{key}` has up to 500 characters, and no NUL.")


def _plainly(word: str) -> str:
    """Without what typing adds to a keyword: letter case, full-width letters, a final period."""
    return folded(normalize("NFKC", word)).strip().removesuffix(".")


def _time(text: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text.strip())
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise InputError(f"{text!r} is not a time such as 2026-03-31T09:00:00Z.") from None
