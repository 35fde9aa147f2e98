"""Which setting names hold a secret, judged by their words however they are joined or cased."""

import re
from functools import lru_cache

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")

_SECRET = re.compile(
    r"""
      \w*(?:pass\ ?(?:word|phrase)|passwd|secret|token)s?
    | pass | pwd | pw | creds? | credentials? | authorization | cookies? | sig | signature
    | jwt | sas | bearer | keytab
    | \w*(?:access|account|api|app|auth|client|encryption|license|master|private|secret|service
         |shared|sign|signing|sse|ssl|storage|subscription|keystore)\ ?keys?
    | connection\ ?string | jaas\ config | basic\ ?auth | auth\ params | http\ headers?
    | user\ ?info | auth$
    """.join((r"\b(?:", r")\b")),
    re.VERBOSE,
)

_ABOUT_A_SECRET = re.compile(
    r"""
      \b(?:enabled?|disabled?|required|provider|impl|class|type|mode|method|algorithm|format|source
          |uri|url|endpoint|path|file|arn|name|ms|seconds|ttl|timeout|expiry|interval|at|count
          |length|limit|policy|version|columns?)$
    | (?<!access\ )\bkey\ id$
    | \bcolumns?\b  # Per-column settings end in a column's name.
    """,
    re.VERBOSE,
)


@lru_cache(maxsize=16_384)
def is_secret_key(key: str) -> bool:
    """True for `s3.session-token`, and false for `s3.session-token-expires-at-ms`."""
    words = " ".join(_WORD.findall(key[-512:])).lower()
    return bool(_SECRET.search(words)) and not _ABOUT_A_SECRET.search(words)
