"""How much a value looks like a secret, whatever key it stands under."""

import re
from enum import IntEnum

WEIGHED = 256
"""Only this many characters of a value are weighed, which keeps masking linear."""


class Strength(IntEnum):
    NONE = 0
    """A flag, a placeholder, or a reference to where the secret is kept."""
    TRIVIAL = 1
    """A small number, a date, a code such as `USDC`, or a phrase."""
    WORD = 2
    """A word, a name such as `order_id`, or a long number."""
    MIXED = 3
    """Anything else that a person might make up, such as `hunter2`."""
    RANDOM = 4
    """What a machine would generate."""
    UNREACHABLE = 5
    """No value has it. It is the threshold of a key that names no secret."""


SCHEME = r"(?:Bearer|bearer|Basic|Token|Api-?[Kk]ey|Digest|Negotiate|OAuth)"

_STATES = """true false yes no y n on off ok 0 1 null none nil n/a na empty unset unknown missing
    required optional enabled disabled redacted masked hidden hashed encrypted tbd todo
    y/n yes/no hash mask redact string varchar text binary
    credential credentials device identifier pii sensitive confidential restricted"""
_NO_SECRET = frozenset(_STATES.split())
_PLACEHOLDER = re.compile(
    r"""\W{0,3}\Z | ([*xX.\#?_•-])\1*+\Z | \([\[.\\?] | \[\^                 # ***, (.*)
      | %(?:s|\(\w++\)s|[A-Z_]++%)\Z                                         # format strings
      | \$\{(?![^}]*:-) | \$\( | \$(?:[A-Z_]++|[a-z]++_[a-z_]++|\d)\Z        # shell
      | \{\{(?![^}]*,) | \{\w*?(?i:key|token|secret|pass|pw)\w*+\}           # templates
      | <[/|]?[A-Za-z][A-Za-z_\ |-]*+(?:>|\Z) | \[[A-Z]++\]\Z
      | (?i:your[_\ -][a-z_\ -]++)\Z
      | (?:[a-z_]++\.)*+[a-z_]++[(\[](?:["')]|\Z)                             # code
      | (?:(?:[a-z_]++\.)++[A-Z_]*?)?(?:PASSWORD|KEY|TOKEN|SECRET)\Z
      | (?:self|args|settings|config|conf|cfg|var|env)\.[a-z_.]++\Z
      | env:[A-Z_]++\Z | arn:aws | alias/ | (?:vault|file|s3a?|gs|abfss?|hdfs|jceks):(?:\w++)?/
      | (?i:(?:sha|md|aes|hs|rs|rsa|base|utf)-?(?:[1258]|64|128|256|384|512|2048)(?:-[a-z]{3})?
           | argon2\w{0,2} | pbkdf2 | [bs]crypt | oauth2)\Z""",
    re.VERBOSE,
)
_LOCATION = re.compile(r"[a-z]++://|(?:~|\.\.?|/(?:etc|home|mnt|opt|run|tmp|usr|user|var))/")
_TRIVIAL = re.compile(
    r"""\S\d? | -?\d{1,3}%? | -?\d*+[.,]\d[\d.,]*+%? | \d{4}-\d\d-\d[\d:TZ.+\ -]*+
      | \d{1,3}-?[a-z]++ | [a-z]{0,2}\d?[A-Z]{2,5}(?:-\d++|\d{1,3})? | 0x[0-9a-fA-F]++
      | \w++\([\w,\ \[\]()]*+ | [\w/=-]*/[\w.=-]+\.[a-z]{2,7}""",
    re.VERBOSE,
)
_WORD = r"(?:[A-Z]?[a-z]{2,}+(?:[A-Z][a-z]{2,}+)*+(?:ID)?|[A-Z]++|[a-z]|[^\W\x00-\x7f]++)"
_NAME = re.compile(rf"\d{{4,9}}|[_.]*+{_WORD}(?:[_./:,'-]++(?:{_WORD}\d?|v?\d{{1,2}}))*+[_.,:]*+")
_IS_NO_NAME = re.compile(
    r"(?i:secret|passw|.token|token.|changeme|[b-df-hj-np-tv-xz]{6})|[a-z]{16}|[A-Z]{16}"
)

_LONG_RUN = re.compile(r"[A-Za-z0-9+/_~.-]{16,}")
_CHANGE_OF_CLASS = re.compile(
    r"""[a-z](?=[0-9]|[A-Z](?![a-z]{2})) | [A-Z](?=[0-9]|[A-Z][a-z](?![a-z])) | [0-9](?=[A-Za-z])
      | (?i:[b-df-hj-np-tv-xz]{5})""",
    re.VERBOSE,
)


def strength(value: str) -> Strength:
    value = value[:WEIGHED].strip()
    if value.lower() in _NO_SECRET or _PLACEHOLDER.match(value):
        return Strength.NONE
    if _TRIVIAL.fullmatch(value):
        return Strength.TRIVIAL
    if any(map(_is_random, _LONG_RUN.findall(value))):
        return Strength.RANDOM
    if _LOCATION.match(value):
        return Strength.NONE
    first, *others = words = value.split()
    if len(others) == 1 and re.fullmatch(SCHEME, first):
        return Strength.MIXED if strength(others[0]) else Strength.NONE
    if others:
        words = [word.strip("()[],;") for word in words]
        is_phrase = all(_NAME.fullmatch(word) or _TRIVIAL.fullmatch(word) for word in words if word)
        return Strength.TRIVIAL if is_phrase else Strength.MIXED
    is_name = _NAME.fullmatch(value) and not _IS_NO_NAME.search(value)
    return Strength.WORD if is_name else Strength.MIXED


def _is_random(run: str) -> bool:
    # Entropy cannot tell a short token from a long name. But in hex or Base64 the class changes
    # at about every second character, and in a name only where a word begins.
    return len(_CHANGE_OF_CLASS.findall(run)) >= min(len(run) / 6, 8)
