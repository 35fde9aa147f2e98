"""Small helpers for the sentences in answers and error messages."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from datetime import timedelta

_BREAKS = re.compile(r"[\t\n\v\f\r\x85\u2028\u2029][\t\n\v\f\r\x85\u2028\u2029 ]*")
# Controls, direction overrides, lone surrogates, and characters that a model reads but no person
# sees. The joiners and direction marks U+200C to U+200F stay, since some scripts need them.
_HIDDEN = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2060-\u2069\ud800-\udfff\ufeff\U000e0000-\U000e007f]"
)
_SUGGESTIONS = 5


def plain(text: str) -> str:
    """Untrusted text on one line: line breaks become spaces, hidden characters become escapes."""
    if text.isprintable():
        return text
    return _HIDDEN.sub(lambda found: ascii(found[0])[1:-1], _BREAKS.sub(" ", text)).strip()


def folded(text: str) -> str:
    """Equal for names that differ only in letter case, or in how accents are encoded."""
    return unicodedata.normalize("NFC", text.casefold())


def clipped(text: str, limit: int) -> str:
    """At most `limit` characters, ending in an ellipsis where some were cut."""
    return text if len(text) <= limit else text[: limit - 1].rstrip() + "…"


def spliced(text: str, edits: Iterable[tuple[int, int, str]]) -> str:
    """With new text from each start to its end. Edits come in order, and overlapping ones merge."""
    kept, done = list[str](), 0
    for start, end, new in edits:
        if start >= done:
            kept += text[done:start], new
        done = max(done, end)
    return "".join(kept) + text[done:]


def counted(number: int, noun: str) -> str:
    """`1 file`, `1,200 files`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(span: timedelta) -> str:
    """`3 days`, `90 minutes`: in the largest unit of which it has at least two."""
    seconds = max(span.total_seconds(), 0)
    for unit, size in (("days", 86_400), ("hours", 3_600), ("minutes", 60)):
        if seconds >= 2 * size:
            return f"{round(seconds / size):,} {unit}"
    return counted(round(seconds), "second")


def size(bytes: float) -> str:
    """`1.5 KiB`, `512 MiB`, `3.2 TiB`."""
    for unit, power, digits in (("TiB", 40, 1), ("GiB", 30, 1), ("MiB", 20, 0)):
        if bytes >= 2**power:
            return f"{bytes / 2**power:,.{digits}f} {unit}"
    return f"{bytes / 1024:,.1f} KiB"


def abridged(items: Sequence[str], most: int, total: int | None = None) -> list[str]:
    """The first items, then `and 3 more`. Give `total` if some were left out already."""
    shown = list(items[:most])
    more = (total or len(items)) - len(shown)
    return [*shown, f"and {more:,} more"] if more else shown


def listed(items: Sequence[str], most: int = 8, total: int | None = None) -> str:
    """`a, b, and 3 more`."""
    return ", ".join(abridged(items, most, total))


def nearest(wanted: str, names: Collection[str]) -> list[str]:
    """A few names that a mistyped one may stand for."""
    from difflib import get_close_matches

    whole = folded(wanted)
    last = whole.rpartition(".")[2]
    near = sorted(name for name in names if folded(name).rpartition(".")[2] == last)
    by_folded = {folded(name): name for name in names}
    near += [by_folded[name] for name in get_close_matches(whole[:200], by_folded, _SUGGESTIONS)]
    if not near and "." not in whole:
        by_last = {key.rpartition(".")[2]: name for key, name in by_folded.items()}
        near = [by_last[name] for name in get_close_matches(last[:200], by_last, _SUGGESTIONS)]
    return list(dict.fromkeys(near))[:_SUGGESTIONS]


def suggest(wanted: str, names: Collection[str], near: list[str] | None = None) -> str:
    """A sentence to end an error with: the `nearest` names, or all of them if there are few."""
    if near := nearest(wanted, names) if near is None else near:
        return f" Did you mean {', '.join(near)}?"
    few = 0 < len(names) <= 2 * _SUGGESTIONS
    return f" Known names: {', '.join(sorted(names))}." if few else ""
