"""What a question names, and which period it means. No model is asked."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime

from cognee_iceberg.ask.known import KnownNames, Source, spaced
from cognee_iceberg.errors import InputError
from cognee_iceberg.lakehouse.periods import Side, bound
from cognee_iceberg.model.times import from_millis
from cognee_iceberg.store import Store, past

MOST_SUBJECTS = 6

_MOST_TERMS = 60
_MOST_TAGS = 10
_MOST_TIMES = 5

_ENDINGS = "(?:e?s|e?d|e|ing|ions?)?"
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
_LONGEST_TIME = re.compile(r"[`'\"(]*((?:\S{1,60} ?){0,4})")
"""Four words, as in `3 March 2026 14:00`."""
_WORD_END = re.compile(r"(?<=\w)\b(?![.:/+-]\d)")


class Question:
    def __init__(
        self, text: str, store: Store, known: KnownNames, ranked: list[Source], now: datetime
    ) -> None:
        """`ranked` holds the tables that `find` gives for it."""
        self.text, self.known, self.terms = text, known, _terms(text)
        self.named = known.tables.within(text)[:MOST_SUBJECTS]
        self.hinted = known.short_names.within(text)
        """Named without their namespace."""
        places = {table: place for place, table in enumerate(ranked)}
        likeliest = sorted(self.hinted, key=lambda table: places.get(table, len(places)))
        self.subjects = self.named or likeliest[:MOST_SUBJECTS]
        self.assets = [*known.dashboards.within(spaced(text))[:MOST_SUBJECTS], *self.subjects]
        """The subjects, after the dashboards that it names."""
        self._prose = text
        for table in self.named:
            self._prose = re.sub(re.escape(table.name), " ", self._prose, flags=re.IGNORECASE)
        self.namespaces = known.namespaces.within(self._prose)
        self.since, self.until = (_time(text, side, store, now) for side in _LEADS)
        tags = past.tag_names(store) if self.says("release|tag|tagg") else []
        self.tag_count = len(tags)
        self.tags = {t: from_millis(max(past.tagged(store, t).values())) for t in tags[:_MOST_TAGS]}
        """The newest first, if it speaks of tags or releases."""

    def says(self, words: str) -> bool:
        """Whether it has one of these whole words, with or without an ending such as -s or -ed."""
        return bool(re.search(rf"(?i)\b(?:{words}){_ENDINGS}\b", self._prose))


def _terms(question: str) -> dict[str, bool]:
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


def _time(question: str, side: Side, store: Store, now: datetime) -> str | None:
    for phrase in _times(question, side, now):
        with suppress(InputError):
            bound(store, phrase, side)
            return phrase
    return None


def _times(question: str, side: Side, now: datetime) -> Iterator[str]:
    """Phrases that may be one end of a period, the likeliest first."""
    text = " ".join(question.split())
    text = re.sub(r"(?i)\b(?:since )?this month\b", f"since {now:%Y-%m}-01", text)
    for pattern, plainer in _PLAINER:
        text = re.sub(pattern, plainer, text, flags=re.IGNORECASE)
    for lead in list(re.finditer(_LEADS[side], text, re.IGNORECASE))[:_MOST_TIMES]:
        following = _LONGEST_TIME.findall(text[lead.end() :])[0]
        for end in reversed(list(_WORD_END.finditer(following))):
            yield following[: end.start()]
