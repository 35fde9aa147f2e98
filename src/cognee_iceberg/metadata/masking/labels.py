"""Secrets that follow their key inside text: prose, URLs, JSON, XML, code and command lines."""

import re
from collections.abc import Iterator

from cognee_iceberg.metadata.masking.keys import STEMS, setting_threshold, threshold
from cognee_iceberg.metadata.masking.shapes import SecretSpan
from cognee_iceberg.metadata.masking.values import SCHEME, WEIGHED, Strength, strength
from cognee_iceberg.model import MASK

_KEY = re.compile(r"[\w.-]++")
_WORD_BEFORE = re.compile(r"[A-Za-z]+ \Z")
_QUOTE = r"""(?:\\{0,8}+["'`]|&quot;)"""

# What can stand between a key and its value.
_LINK = re.compile(
    rf"""
      (?P<named>                                    # "name": "KEY", "value": or <name>KEY</name>
        (?: {_QUOTE} [\s,]*+ {_QUOTE}? [A-Za-z]{{0,12}}?(?i:value) {_QUOTE}? \s*+ [:=] \s*+
          | \s*+ </\w++> (?:\s*+<description>[^<]*+</description>)? \s*+ <(?i:value)> \s*+
          | ["']> ) )
    | (?P<assigned> {_QUOTE}? \]? \**+ \s*+ (?:=>|->|:=|==?|%3[Dd]) \s*+
                  | {_QUOTE} \s*+ : \s*+ | [ *]{{0,4}}\|[ ]++ )
    | (?P<colon> (?:</\w++>|\**+) [ \t]*+ [:\uff1a](?!:) (?:</\w++>|\*\*(?=\s))? \s*+ )
    | (?P<paired> {_QUOTE} \s*+ , \s*+ (?={_QUOTE}) )
    | (?P<tag> (?:\ [\w:]++="[^"<>]*+"){{0,4}} > \s*+ (?:<!\[CDATA\[)? )
    | (?P<spaced> [ ]++ )
    """,
    re.VERBOSE,
)
# As in "the password is", "API key (new):" and "token for the loader -".
_LOOSE_LINK = re.compile(
    r"""(?: \ \([^()\n]{1,40}\) | \ (?:for|of|to)(?:\ [\w.-]{1,30}+){1,4}? )?
        (?: (?P<copula>\ (?:is|was):?) | :\ [A-Z][A-Za-z-]{1,20}+(?=\ \w{6})
          | \ ?[:=,\u2013\u2014] | \ - ) \ ++""",
    re.VERBOSE,
)
_VALUE = re.compile(
    rf"""
      (?P<escaped>\\++["']|&quot;) (?P<in_escaped>.*?) (?:(?<!\\)(?P=escaped)|\Z)
    | " (?P<in_double>(?:[^"\\]|\\.)*+)
    | ' (?P<in_single>(?:[^'\\]|\\.|'')*+)
    | ` (?P<in_backticks>[^`]*+)
    | (?P<bare> (?:{SCHEME}\ (?![a-z]++\ [a-z]))?
        (?:[^\s"'`;&,<] | [;&,](?![\w.-]{{1,64}}[=:]|[\s"']|\Z) | <(?!/))++ )
    """,
    re.VERBOSE | re.DOTALL,
)
_ELEMENT_TEXT = re.compile(r"(?P<element>[^<\n]*?)(?:\]\]>)?(?=\s{0,64}+</)")
_PARTITION = re.compile(r"[\w.%-]{1,64}+(?=/(?:\w{1,64}+[=/.-]|\Z))")
_BRACKET = re.compile(r'"(?:[^"\\]|\\.)*+"?|[{}\[\]]', re.DOTALL)
_ITEM = re.compile(r"""[^\s"'\\,:{}\[\]]++""")
_OPENS_A_PAIR = re.compile(
    rf"""(?: (?:\W|^|(?i:option|set|put|conf|propert|add|env)\w*+)\(  # .option("KEY", "VALUE")
           | [\[\]],?\s*\[ ) \s* {_QUOTE} \Z                         # [["KEY", "VALUE"]]""",
    re.VERBOSE,
)

# In `Authorization: ApiKey X` and `**Password:** X`, version 0.1.0 masked what comes before X.
_TWO_PARTS = re.compile(r"(?i:authorization|(?<!\S)\*\*\w[\w ]*)\Z")
_NOT_LANGUAGE = re.compile(r"\d|\w[!#$%^&*+=]|[a-z][A-Z]")
_MORE_WORDS = re.compile(r",? (?:\(|[A-Za-z]++(?![:=]))")
_PASSPHRASE = re.compile(r"[A-Za-z]++(?: [A-Za-z]++){1,11}+(?=[ \t\r]{0,8}+(?:\n|\Z))")
"""Words that run to the end of their line, as in YAML."""
_DESCRIPTION = re.compile(
    r"""(?i: (?:an?|the|see|ask|not|never|only|always|if|whether|when|same|one|in|at|from|for|per
               |must|should|is|can|may|set|kept|sent|\d\d?|[a-z]{2,}ed)\b
           | [a-z]++\ (?:[a-z]++\ )?of\b
           | [a-z'\ -]{1,60}? \b(?:pass(?:word|phrase)|hash|characters) )""",
    re.VERBOSE,
)
_PASSWORD = re.compile("(?i)pass|pw")
_LAST_WORD = re.compile(
    r"[^\W\d_]{4,64}+(?=[.,;!)]?(?:\r?\n|\Z)|[.,;!)] | (?:for|and|until|since|on|now|here)\b)"
)
_PREDICATE = re.compile(
    r"""(?i: \w{2,}(?:ed|ly) | \w{3,}(?:ive|[ai]ble|[ao]ry|ous|less|[ae]nt|[nr]al)
           | (?:un|in|re)?(?:set|sent|kept|held|read|known|given|shown|chosen|written|taken|stolen
                            |forgotten|broken|lost|valid|correct|secure|safe|complete)
           | blank|wrong|right|weak|strong|long|short|good|fine|same|unique|random|secret|private
           | public|plain|plaintext|cleartext|clear|numeric|alphanumeric|static|dynamic|complex
           | simple|stale|overdue|obsolete|legacy|gone|here|there|elsewhere|below|above|what|that
           | this|also|still|never|always|pending|expiring|changing|working )""",
    re.VERBOSE,
)


def labelled_secrets(text: str) -> Iterator[SecretSpan]:
    position = 0 if STEMS.search(text.lower()) else len(text)
    while key := _KEY.search(text, position):
        position = key.end()
        if span := _secret_after(key):
            yield span
            position = span[1]


def _secret_after(key: re.Match[str]) -> SecretSpan | None:
    text, name = key.string, key[0]
    before = text[max(0, key.start() - 32) : key.start()]
    least = _threshold_in_context(name, before)
    if least == Strength.UNREACHABLE:
        return None
    link = _LINK.match(text, key.end())
    if link and (span := _linked_value(link, name, before, least)):
        return span
    if link := _LOOSE_LINK.match(text, key.end()):
        if link["copula"] and (word := _spoken_password(name, link, least)):
            return word
        is_literal = link["copula"] and re.match(r"""["'`]|\d{4}""", text[link.end() :][:4])
        return _value(text, link.end(), least if is_literal else _raised(least), in_prose=True)
    return None


def _spoken_password(name: str, link: re.Match[str], least: Strength) -> SecretSpan | None:
    """The word in "the password is sunshine", unless it says what a password is like."""
    if least > Strength.TRIVIAL or not _PASSWORD.search(name):
        return None
    word = _LAST_WORD.match(link.string, link.end())
    if not word or strength(word[0]) < Strength.WORD or _PREDICATE.fullmatch(word[0]):
        return None
    return word.span()


def _threshold_in_context(name: str, before: str) -> Strength:
    if name.startswith("--") or before.endswith(("?", "&")):
        in_url = {"key": Strength.MIXED, "code": Strength.RANDOM} if name[0] != "-" else {}
        return in_url.get(name) or setting_threshold(name)
    least = threshold(name)
    if least < Strength.UNREACHABLE and name.isalpha() and (word := _WORD_BEFORE.search(before)):
        # "API key" is plainer than "key", and "sort key" is less so.
        phrase = threshold(word[0] + name)
        return phrase if phrase == Strength.UNREACHABLE else min(least, phrase)
    return least


def _linked_value(
    link: re.Match[str], name: str, before: str, least: Strength
) -> SecretSpan | None:
    text, start = link.string, link.end()
    match link.lastgroup:
        case "colon" if link[0] == ":" and before.endswith(("//", "@", ":")):
            return None  # A host and its port, or a part of an ARN.
        case "assigned" if before.endswith("/") and (folder := _PARTITION.match(text, start)):
            return folder.span() if strength(folder[0]) >= least else None
        case "colon" if text.startswith(f"{MASK} ", start) and _TWO_PARTS.search(before + name):
            return _value(text, start + len(MASK) + 1, least, in_prose=True, name=name)
        case "colon":
            return _value(text, start, least, in_prose=True, name=name)
        case "paired":
            is_pair = _OPENS_A_PAIR.search(before) or name.startswith("--")
            return _value(text, start, least if is_pair else _raised(least))
        case "tag" | "named" if link[0].rstrip().endswith((">", "[")):
            found = _ELEMENT_TEXT.match(text, start, start + 16 * WEIGHED)
            return found.span(1) if found and strength(found[1]) >= least else None
        case "spaced" if not name.startswith("-"):
            return _value(text, start, _raised(least), in_prose=True)
        case "spaced" if text.startswith("-", start):
            return None
    return _value(text, start, least)


def _raised(least: Strength) -> Strength:
    """Where only a space or a few words link it to the key, a value must be more telling."""
    return Strength.MIXED if least == Strength.TRIVIAL else Strength.RANDOM


def _value(
    text: str, start: int, least: Strength, *, in_prose: bool = False, name: str = ""
) -> SecretSpan | None:
    """Where the value that begins here is, if it is a secret."""
    if text.startswith(("{", "["), start):
        return _bracketed(text, start, least)
    found = _VALUE.match(text, start, start + WEIGHED)
    if not found:
        return None
    value = text[slice(*_span(found))]
    weight = strength(value)
    if weight < least:
        return None
    if in_prose and found["bare"]:
        # With no colon, "password reset/change" is only a sentence that goes on.
        if not name and weight < Strength.RANDOM and not _NOT_LANGUAGE.search(value):
            return None
        # "API key: identifies the caller" describes a column. After "password" we take no chances.
        is_phrase = weight <= Strength.WORD and _MORE_WORDS.match(text, found.end())
        if is_phrase and not value.isdigit() and not _PASSWORD.search(name):
            return None
        if is_phrase and _DESCRIPTION.match(text, start):
            return None
        if is_phrase and (passphrase := _PASSPHRASE.match(text, start)):
            return passphrase.span()
    return _span(_VALUE.match(text, start) or found)


def _span(value: re.Match[str]) -> SecretSpan:
    """Without its quotes, or the punctuation of the sentence around it."""
    if bare := value["bare"]:
        return value.start(), value.start() + len(bare.rstrip(".:)]}") or bare)
    return value.span(value.lastgroup or 0)


def _bracketed(text: str, start: int, least: Strength) -> SecretSpan | None:
    """The whole of a list or an object, if its key is plain or its first items hold a secret."""
    head = text[start : start + WEIGHED]
    items = _ITEM.findall(re.split(r"[}\]]", head, maxsplit=1)[0])
    weight = max(Strength.WORD, *map(strength, items)) if items else Strength.NONE
    if weight < least or not strength(head) or items[:2] == ["type", "string"]:
        return None
    depth = 0
    for token in _BRACKET.finditer(text, start):
        depth += (token[0] in "{[") - (token[0] in "}]")
        if not depth:
            return start + 1, token.start()
    return start + 1, len(text)
