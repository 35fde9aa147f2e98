"""Fills in the `${variables}` and `{{ templates }}` of a script. Nothing is evaluated."""

import re
from collections.abc import Mapping

from cognee_iceberg.jobs.secret_names import mask_tokens
from cognee_iceberg.lineage.sql import MAX_CHARACTERS, UntraceableError
from cognee_iceberg.metadata.masking import mask_value
from cognee_iceberg.model.sql_tokens import tokenize_as
from cognee_iceberg.text import clipped

_PLACEHOLDER = re.compile(r"\$\{([^{}]{1,200})\}|\{\{([^{}]{1,200})\}\}")
_SCOPE = re.compile(
    r"^(?:(?:hivevar|hiveconf|spark|env|system|var):|params\.|var\.value\.)", re.IGNORECASE
)
_BEFORE_A_NAME = re.compile(
    r"(?:[\w.`]|\b(?:from|join|into|overwrite|table|view|using|update|use|exists)\s+)\Z",
    re.IGNORECASE,
)
_AFTER_A_NAME = re.compile(r"[\w.`]")


class Variables:
    def __init__(self, given: Mapping[str, str]) -> None:
        self._values: dict[str, str] = {}
        for name, value in given.items():
            self.set(name, value)

    def set(self, name: str, value: str) -> None:
        self._values[_key(name)] = mask_value(name, mask_tokens(value))

    def fill(self, sql: str, dialect: str) -> str:
        """A variable with no value is an error only in a name. Elsewhere any value will do."""
        if not _PLACEHOLDER.search(sql):
            return sql
        quoted = bytearray(len(sql))
        for token in tokenize_as(sql, dialect):
            if token.kind in ("string", "comment"):
                quoted[token.start : token.end] = b"\1" * (token.end - token.start)
        size = len(sql)

        def value(found: re.Match[str]) -> str:
            nonlocal size
            start, end = found.span()
            known = self._values.get(_key(found[1] or found[2]))
            size += len(known or "")
            if known and size > MAX_CHARACTERS:
                raise UntraceableError(f"its variables grow past {MAX_CHARACTERS:,} characters")
            if known is not None or quoted[start]:
                return found[0] if known is None else known
            before = _BEFORE_A_NAME.search(sql, max(start - 40, 0), start)
            if before or _AFTER_A_NAME.match(sql, end):
                name = clipped(_key(found[1] or found[2]), 60)
                raise UntraceableError(f"a name needs the variable {name}; give --var {name}=VALUE")
            return "0"

        return _PLACEHOLDER.sub(value, sql)


def _key(name: str) -> str:
    return _SCOPE.sub("", name.strip()).casefold()
