"""Long generated strings, which are secrets unless something calls them ids."""

import re
from collections.abc import Iterator

from cognee_iceberg.metadata.masking.shapes import SecretSpan
from cognee_iceberg.metadata.masking.values import Strength, strength

# It stands alone, not in a path or a longer name. Hex and UUIDs are far more often digests and ids.
_CANDIDATE = re.compile(r"(?<![\w+/.:%@\\$-])[A-Za-z0-9+/_-]{20,128}+={0,2}+(?![\w+/@-]|[.:]\w)")
_CLASSES = [re.compile(each) for each in ("[a-z].*[a-z]", "[A-Z].*[A-Z]", "[0-9]")]
_OTHER_KIND = re.compile(
    r"""[a-z]{2,8}_[^\W_]++                                           # as Stripe's ids
      | (?=.{34}\Z|.{43,44}\Z|Qm.{44}\Z) [1-9A-HJ-NP-Za-km-z]++       # addresses in Base58
      | .*?(?:[/_-](?:[a-z]{4,}|[0-9A-Fa-f]{8,})(?![^/_-])|\d{4}-\d\d).*  # paths and names""",
    re.VERBOSE,
)
_CALLED_AN_ID = re.compile(
    r"""(?: (?<![a-z])(?i:[a-z]?u?ids?) | I[Dd]s?
          | (?i:hash|digest|checksum|fingerprint|etag|md5|sha\d*|address|mint|cursor|offset|version
               |public\W?key|schema|example|e\.g\.|like|such\ as) )
        (?:\W{0,8}(?i:is|in))? \W{0,8}\Z""",
    re.VERBOSE,
)


def keyless_secrets(text: str, key: str) -> Iterator[SecretSpan]:
    """`key` is what the whole text stands under, if anything."""
    for found in _CANDIDATE.finditer(text):
        value, start = found[0], found.start()
        if (
            all(each.search(value) for each in _CLASSES)
            and strength(value) == Strength.RANDOM
            and not _OTHER_KIND.fullmatch(value)
            and not _CALLED_AN_ID.search(text[max(0, start - 32) : start])
            and not _CALLED_AN_ID.search(key[-32:])
        ):
            yield found.span()
