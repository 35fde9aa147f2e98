"""What a question names, and which period it means. No model is asked."""

import re
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from typing import TypeVar

from cognee_iceberg.lakehouse.periods import Side

T = TypeVar("T")

_MOST_TERMS = 60
_LONGEST_TIME = 4
"""Words, as in `3 March 2026 14:00`."""

_TERM = re.compile(r"`([^`]+)`|\"([^\"]+)\"|(?<!\w)'([^']+)'(?!\w)|([\w*]+(?:[.-][\w*]+)*)")
_LOOKS_LIKE_A_NAME = re.compile(r"[^\W\d]\w*[_.*]|[a-z][A-Z]|^\*\w")
_UNIT = "(?:hour|day|week|month|year)"
_PLAINER = (
    (rf"\b(?:since )?(?:the )?(?:last|past) (\d+ ?{_UNIT}s?)\b", r"since \1"),
    (rf"\b(?:since )?(?:the )?(?:last|past) ({_UNIT})\b", r"since 1 \1"),
    (r"\b(?:since )?this week\b", "since monday"),
    (r"\b(?:last|the|tag|release) (?=\S)", ""),
)
_LEADS: dict[Side, str] = {
    "since": r"\b(?:since|after|from|between|on) |(?=\b(?:yesterday|today)\b)",
    "until": r"\b(?:until|before|up to) |\bbetween .*? and |\bfrom .*? to ",
}


def terms(question: str) -> dict[str, bool]:
    """Words that could be a column's name, each with whether it is plainly meant as a name."""
    found: dict[str, bool] = {}
    words = []
    for *quoted, word in _TERM.findall(question):
        if word.strip("*"):
            words.append(word)
            found.setdefault(word, bool(_LOOKS_LIKE_A_NAME.search(word)))
        elif not word:
            found["".join(quoted)] = True
    for size in (2, 3):
        for start in range(len(words) - size + 1):
            found.setdefault("_".join(words[start : start + size]), False)
    return dict(sorted(found.items(), key=lambda term: not term[1])[:_MOST_TERMS])


def mentioned(text: str, things: Iterable[T], name: Callable[[T], str] = str) -> list[T]:
    """The things whose names stand in the text as whole words, in any letter case."""
    folded = text.casefold()
    words = set(re.findall(r"\w+", folded))

    def stands(wanted: str) -> bool:
        return words.issuperset(re.findall(r"\w+", wanted)) and bool(
            re.search(rf"(?<!\w){re.escape(wanted)}(?!\w)", folded)
        )

    return [thing for thing in things if stands(name(thing).casefold())]


def times(question: str, side: Side, now: datetime) -> Iterator[str]:
    """Phrases that may be one end of a period, the likeliest first."""
    text = " ".join(question.split())
    text = re.sub(r"(?i)\b(?:since )?this month\b", f"since {now:%Y-%m}-01", text)
    for pattern, plainer in _PLAINER:
        text = re.sub(pattern, plainer, text, flags=re.IGNORECASE)
    for lead in re.finditer(_LEADS[side], text, re.IGNORECASE):
        words = text[lead.end() :].split()[:_LONGEST_TIME]
        for size in range(len(words), 0, -1):
            yield " ".join(words[:size]).strip("`'\"?!.,;")
