"""Replaces secrets in properties, free text and SQL. Every pattern runs in linear time."""

import re
from collections.abc import Mapping

from cognee_iceberg.metadata.secret_keys import is_secret_key
from cognee_iceberg.model import MASK

# Most text is a plain comment. It holds none of these, and skips everything else.
_MAY_HOLD_A_SECRET = re.compile(r"[=:@'%<]|--|[Bb](?:earer|asic) |[\w-]{20}|eyJ")

# Secrets that give themselves away. The `keep` group is context that stays readable.
_BY_SHAPE = [
    re.compile(pattern, re.VERBOSE | re.DOTALL)
    for pattern in (
        r"(?P<keep>) -----BEGIN[A-Z0-9\ ]{1,40}----- .*? (?:-----END[A-Z0-9\ ]{1,40}-----|\Z)",
        r"""(?P<keep>(?<![A-Za-z0-9_-]))
            (?: eyJ[\w-]{4,}+\.[\w-]{2,}+(?:\.[\w-]*+)++         # JWT
              | (?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16,}+            # AWS
              | AIza[\w-]{35} | ya29\.[\w.-]{20,}+ | GOOG[A-Z0-9]{20,}+  # Google
              | LTAI[A-Za-z0-9]{12,}+                            # Alibaba
              | gh[pousr]_\w{30,}+ | github_pat_\w{30,}+ | glpat-[\w-]{20,}+
              | xox[abeprs]-[\w-]{15,}+ | dapi[0-9a-f]{32}
              | sk-(?=[a-z-]{0,12}[A-Z0-9])[\w-]{20,}+ | [rs]k_(?:live|test)_\w{16,}+ )""",
        r"(?P<keep>hooks\.slack\.com/services/) [\w/]++",
        r"""(?P<keep>\b(?:[Bb]earer|[Bb]asic)\ )
            (?![A-Z]?[a-z]++(?:[_-][a-z]++)*+(?![\w+/=-])) [\w.~+/-]{12,}+=*""",
        # scheme://user:password@host. A password may itself hold @ or /.
        r"(?P<keep>://[^\s:/]*+:) (?!\d++[/?\#]) (?:(?!://)[^\s\"'])+ (?=@)",
        r"(?P<keep>https?://) [\w.~-]{16,}+ (?=@)",
        r"(?P<keep>jdbc:oracle:\w++:[\w$]++/) [^\s@:]++ (?=@)",
        # user:password@host with no scheme, but not a labelled address such as mailto:a@b.org.
        r"""(?P<keep>(?<![\w.:/@-])
              (?!(?i:mailto|user|group|serviceAccount|owner|contact|e-?mail|team|author)
                 :[A-Za-z._+-]++@[\w-]++(?:\.[\w-]++)++(?![:/]))
              [\w.-]++:)
            (?!/) [^\s\"':]{1,128} (?=@[\w\[])""",
        r"(?P<keep>(?i:\b(?:password|identified\s++by))\s++') [^']++",
        r"(?P<keep>(?i:\b\w{0,12}(?:en|de)crypt)\((?:[^(),]|\([^()]{0,200}\)){1,200},\s*+') [^']++",
    )
]

_QUOTE = r"""(?:\\*+["'`]|&quot;)"""
_ASSIGNMENT = re.compile(
    rf"""
      \b(?i:name|key){_QUOTE} \s*+:\s*+ {_QUOTE}(?P<named>[\w.-]++){_QUOTE}
      \s*+,\s*+ {_QUOTE}(?i:value){_QUOTE} \s*+:\s*+
    | (?<![\w.-]) (?P<key>[\w.-]++) {_QUOTE}? \s*+ (?P<sign>=>|:=|==?|:|%3[Dd]) \s*+
    | (?<![\w.-]) --(?P<flag>[\w.-]++) [ ]++
    | <(?P<tag>[\w.-]++)>
    """,
    re.VERBOSE,
)
_VALUE = re.compile(
    r"""
      (?P<escaped>\\++["']) (?P<in_escaped>.*?) (?:(?<!\\)(?P=escaped)|\Z)
    | " (?P<in_double>(?:[^"\\]|\\.)*+) "?
    | ' (?P<in_single>(?:[^'\\]|\\.|'')*+) '?
    | (?P<bare> (?:(?:Bearer|Basic|Token)\ )?
        (?:[^\s"';&,<] | [;&,](?![\w.-]{1,64}[=:]|[\s"']|\Z) | <(?!/))++ )
    """,
    re.VERBOSE | re.DOTALL,
)
_VALUE_GROUPS = ("in_escaped", "in_double", "in_single", "bare")
_BRACKET = re.compile(r'"(?:[^"\\]|\\.)*+"?|[{}\[\]]', re.DOTALL)
_PROSE = re.compile(r"[A-Za-z][a-z]*,? [a-z]")
_NOT_SECRET = frozenset(("", "true", "false", "null", "none"))
_SQL_TEXT = re.compile(r"""'(?:[^'\\]|\\.)*+'?|"[^"]*+"?|--[^\n]*+|/\*.*?(?:\*/|\Z)""", re.DOTALL)


def mask_text(text: str) -> str:
    """The text with each secret in it replaced by `MASK`."""
    return _mask(text, code=False) if _MAY_HOLD_A_SECRET.search(text) else text


def mask_error(error: object) -> str:
    """Another library's message, on one line."""
    return mask_text(" ".join(str(error).split()))


def mask_sql(sql: str) -> str:
    """Like `mask_text`, but `a.token = b.token` compares two columns and stays as it is."""
    return _SQL_TEXT.sub(lambda text: mask_text(text[0]), _mask(sql, code=True))


def mask_value(key: str, value: str) -> str:
    if is_secret_key(key) and value.lower() not in _NOT_SECRET:
        return MASK
    return mask_text(value)


def mask_properties(properties: Mapping[str, str]) -> dict[str, str]:
    """Masked and in key order, so that equal properties are equal bytes."""
    return {mask_text(key): mask_value(key, properties[key]) for key in sorted(properties)}


def _mask(text: str, *, code: bool) -> str:
    for pattern in _BY_SHAPE:
        text = pattern.sub(_keep_context, text)
    kept: list[str] = []
    done = position = 0
    while assignment := _ASSIGNMENT.search(text, position):
        position = assignment.end()
        if span := _secret_span(assignment, code):
            kept += text[done : span[0]], MASK
            done = position = span[1]
    return "".join(kept) + text[done:]


def _keep_context(match: re.Match[str]) -> str:
    return match["keep"] + MASK


def _secret_span(assignment: re.Match[str], code: bool) -> tuple[int, int] | None:
    key = assignment["named"] or assignment["key"] or assignment["flag"] or assignment["tag"]
    if not is_secret_key(key):
        return None
    text, start = assignment.string, assignment.end()
    if code and not text.startswith(("'", '"', "\\"), start):
        return None
    if text.startswith(("{", "["), start):
        return _inside_brackets(text, start)
    # "Token: identifies the session" describes a column. After "password" we take no chances.
    if assignment["sign"] == ":" and _PROSE.match(text, start) and "pass" not in key.lower():
        return None
    value = _VALUE.match(text, start)
    if value is None:
        return None
    group = next(name for name in _VALUE_GROUPS if value[name] is not None)
    qualifies_a_column = code and text.startswith(".", value.end())
    return None if qualifies_a_column or value[group].lower() in _NOT_SECRET else value.span(group)


def _inside_brackets(text: str, start: int) -> tuple[int, int]:
    depth = 0
    for token in _BRACKET.finditer(text, start):
        depth += (token[0] in "{[") - (token[0] in "}]")
        if not depth:
            return start + 1, token.start()
    return start + 1, len(text)
