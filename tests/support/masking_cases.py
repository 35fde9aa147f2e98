"""Invented secrets and ordinary values, to score masking on.

In masking_corpus/, a line is a case, `⏎` is a line break and a secret stands between `«` and `»`.
`%h32` becomes 32 seeded characters of the alphabet `h`, so the files hold nothing that a secret
scanner would report.
"""

import random
import re
import uuid
from collections.abc import Iterator
from pathlib import Path
from string import ascii_letters, ascii_lowercase, ascii_uppercase, digits
from typing import NamedTuple

from cognee_iceberg.metadata.masking import mask_sql, mask_text, mask_value

_ALPHABETS = {
    "a": ascii_letters,
    "b": ascii_letters + digits + "+/",
    "d": digits,
    "h": digits + "abcdef",
    "H": digits + "ABCDEF",
    "l": ascii_lowercase + digits,
    "m": ascii_letters + digits,
    "p": ascii_letters + digits + "!#$*^_-",
    "u": ascii_letters + digits + "_-",
    "U": ascii_uppercase + digits,
}
_GENERATED = re.compile(rf"%uuid|%([{''.join(_ALPHABETS)}])(\d+)")
_TELLING = 6
"""A secret has leaked if this many of its characters in a row are left."""


class Case(NamedTuple):
    form: str
    text: str
    secrets: list[str]

    def masked(self) -> str:
        if self.form == "properties":
            key, _, value = self.text.partition(" = ")
            return f"{key} = {mask_value(key, value)}"
        return mask_sql(self.text) if self.form == "sql" else mask_text(self.text)

    def is_right(self) -> bool:
        masked = self.masked()
        if not self.secrets:
            return masked == self.text
        return not any(
            masked.count(piece) > self.text.replace(secret, "", 1).count(piece)
            for secret in self.secrets
            for start in range(max(1, len(secret) - _TELLING + 1))
            for piece in [secret[start : start + _TELLING]]
        )


def cases(part: str, name: str, seed: int = 0) -> Iterator[Case]:
    """The `secrets` or the `ordinary` values of the part `tuning` or `held_out`."""
    form, file = "", Path(__file__).with_name("masking_corpus") / part / f"{name}.txt"
    for line in file.read_text(encoding="utf-8").splitlines():
        if heading := re.fullmatch(r"\[([a-z]+)]", line):
            form = heading[1]
        elif line and form:
            text = _expand(line, random.Random(f"{seed} {line}"))
            yield Case(form, re.sub("[«»]", "", text), re.findall("«(.*?)»", text))


def _expand(line: str, rng: random.Random) -> str:
    def generate(found: re.Match[str]) -> str:
        if not found[1]:
            return str(uuid.UUID(int=rng.getrandbits(128), version=4))
        return "".join(rng.choices(_ALPHABETS[found[1]], k=int(found[2])))

    return _GENERATED.sub(generate, line).replace("⏎", "\n")
