"""How plainly a key names a secret, judged by its words however they are joined or cased."""

import re
from functools import lru_cache
from itertools import accumulate

from cognee_iceberg.metadata.masking.values import Strength

STEMS = re.compile(
    "p(?:ass|w|epper|in|at)|s(?:ecret|ig|alt|as|essi)|token|key|c(?:red|ookie|onnection)|auth"
    "|jwt|jaas|bearer|header|info|appid|code=|psk|kennw|senha|contrase"
)
"""Every key that can name a secret holds one of these, in lower case."""

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")

# The plainer the key, the less it takes for its value to count as a secret.
_THRESHOLDS = {
    Strength.TRIVIAL: r"""
        \w*(?:pass\ ?(?:word|wort|phrase|code)|passwd|pwd|secret) | (?:bind)?pw
      | kennwort | senha | contrasena | psk
      | (?:db|database|s?ftp|smtp|ssh|ssl|key|\w*store|user|admin|root|auth|proxy|zip)\ ?pass
      | \w*(?:access|api|auth|bearer|bot|refresh|secret|security|session|sas|oauth)\ ?token
      | \w*(?:access|aes|api|auth|crypt|cryption|fernet|hmac|private|secret|signing|sse)\ ?key
      | hash\ (?:salt|pepper) | header\ authorization
      | connection\ ?string | jaas\ config | basic\ ?auth | auth\ params | http\ headers?""",
    Strength.WORD: r"""
        pass | pin | \w*(?:passwords|secrets) | creds? | credentials? | salt | pepper
      | (?:access|api|private|secret)\ ?keys""",
    Strength.MIXED: r"""
        \w*token | authorization | auth$ | cookies? | sig | signature | jwt | sas | bearer | keytab
      | user\ ?info | jsessionid | phpsessid
      | \w*(?:account|app|client|cryption|license|master|service|shared|sign|ssl|storage
             |subscription|keystore)\ ?keys?""",
    Strength.RANDOM: r"\w*(?:keys?|tokens) | pat | appid",
}
_PATTERNS = {
    least: re.compile(rf"\b(?:{words})\b", re.VERBOSE) for least, words in _THRESHOLDS.items()
}
_VARIANT = re.compile(
    r"(?: (?:old|new|prod|dev|test|admin|root|db|mysql|postgres|oracle|s?ftp"
    r"|value|plain|text|string|b|base|hex|v|(?<=key )id))*"
)
_ABOUT_A_SECRET = re.compile(
    r"""
      \b(?:enabled?|disabled?|required|provider|impl|class|type|mode|method|algorithm|format|source
          |uri|url|endpoint|path|file|arn|name|ms|seconds|days|ttl|timeout|expiry|interval|at|count
          |length|limit|policy|version|scope|fingerprint|address|ref|by|status|state|strength|flow
          |rotation|manager|backend|owner|prefix|field|level|rate|stdin|alias)$
    | (?<!access\ )\bkey\ id$
    | \b(?:partition|sort|foreign|surrogate|natural|business|unique|cache|idempotency|object|public
          |record|row)\ ?keys?$
    | \b(?:first|second|third|final|single|boarding|season|day|mountain)\ pass$
    """,
    re.VERBOSE,
)
_A_FLAG_OR_COUNT = re.compile(r"\b(?:is|has|contains|no|max|min|num|avg|total) ")


@lru_cache(maxsize=16_384)
def threshold(key: str) -> Strength:
    """The least strength at which a value under this key is a secret."""
    key = key[-512:].replace("ñ", "n")
    if not STEMS.search(key.lower()):
        return Strength.UNREACHABLE
    parts = [" ".join(found).lower() for found in map(_WORD.findall, key.split(".")) if found]
    words, dots = " ".join(parts), {end - 1 for end in accumulate(len(part) + 1 for part in parts)}
    if _ABOUT_A_SECRET.search(words):
        return Strength.UNREACHABLE
    least = Strength.UNREACHABLE
    for level, pattern in _PATTERNS.items():
        for found in pattern.finditer(words):
            # A key is about its last word. `password.erp` says less, and `password_hint` far less.
            if _VARIANT.fullmatch(words, found.end()):
                least = min(least, level)
            elif found.end() in dots:
                least = min(least, max(level, Strength.WORD))
            else:
                least = min(least, Strength.MIXED if level == Strength.TRIVIAL else Strength.RANDOM)
    # Per-column settings end in a column's name, and an id mostly names a secret kept elsewhere.
    if re.search(r"\bcolumns?\b|(?<!key) id$", words):
        return max(least, Strength.RANDOM)
    return max(least, Strength.MIXED) if _A_FLAG_OR_COUNT.match(words) else least


@lru_cache(maxsize=16_384)
def setting_threshold(key: str) -> Strength:
    """For a property, a URL's parameter or a command's option, where nothing else is meant."""
    least = threshold(key)
    is_plain = key.lower().lstrip("-").rpartition(".")[2] in ("token", "sig", "credential")
    return Strength(least - 1) if is_plain and Strength.WORD <= least <= Strength.MIXED else least
