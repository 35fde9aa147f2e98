"""The keys that a writer adds to a snapshot's summary, such as `git_sha` or `airflow.dag_id`."""

import re
from collections.abc import Mapping
from functools import lru_cache

from cognee_iceberg.metadata.masking import mask_text, mask_value
from cognee_iceberg.model.redaction import NOT_KEPT
from cognee_iceberg.text import clipped

KEYS_KEPT = 16
KEY_LENGTH = 100
VALUE_LENGTH = 200
_LONGEST_MASKED = 20_000

# What Iceberg's specification and libraries define, and what `Activity` holds in another form.
_DEFINED = re.compile(
    r"""operation | (?:added|deleted|removed|total)-(?:records|dvs|files-size|[a-z-]*-files
                                                      |(?:position|equality)-deletes)
      | deleted-duplicate-files | changed-partition-count | partition-summaries-included
      | manifests-(?:created|kept|replaced) | entries-processed | replace-partitions
      | wap\.id | published-wap-id | source-snapshot-id | iceberg-version
      | engine-(?:name|version) | app-(?:id|name) | dependsOnTables""",
    re.VERBOSE,
)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_NAMES_ROW_VALUES = re.compile(
    r"""\b(?: partitions? | bounds? | water\ ?marks? | hwm | cursor | bookmark | samples?
            | predicates? | filters? | where | (?:min|max)(?!\ committed)
            | (?:first|last)\ (?:\w+\ )?(?:value|key|row|record|seen|id)(?<!run\ id) )\b
      | \b(?:sql|query|statement)(?:\ text)?$""",
    re.VERBOSE,
)
# A JSON document, a comparison with a literal, or a partition's path.
_HOLDS_ROW_VALUES = re.compile(
    r"""^\s*[\[{] | (?:[=<>]|\b(?:in|like|between|values)\b)\s*+\(?\s*+['"\d]
      | (?:^|/)\w++=(?!\*\*\*)""",
    re.VERBOSE | re.IGNORECASE,
)


def writer_keys(summary: Mapping[str, object], job: str | None) -> dict[str, str]:
    """Masked, bounded and in key order, without the one that repeats the commit's `job`."""
    own = sorted(key for key in summary if _is_writers(key) and summary[key] not in (None, job))
    return dict(_entry(key, summary[key]) for key in own[:KEYS_KEPT])


@lru_cache(maxsize=4096)
def _is_writers(key: str) -> bool:
    # Partition summaries have a row's value in the key itself: `partitions.country=NO`.
    return not (key.startswith("partitions.") or "=" in key or _DEFINED.fullmatch(key))


def _entry(key: str, value: object) -> tuple[str, str]:
    name, withheld = _read_key(key)
    if withheld or isinstance(value, dict | list) or len(text := str(value)) > _LONGEST_MASKED:
        return name, NOT_KEPT
    return name, _read_value(key, text)


@lru_cache(maxsize=1024)
def _read_key(key: str) -> tuple[str, bool]:
    words = " ".join(_WORD.findall(key)).lower()
    return clipped(mask_text(key), KEY_LENGTH), bool(_NAMES_ROW_VALUES.search(words))


@lru_cache(maxsize=1024)
def _read_value(key: str, value: str) -> str:
    # Masking comes first, since a secret that is cut short may no longer look like one.
    masked = mask_value(key, value)
    if _HOLDS_ROW_VALUES.search(masked):
        return NOT_KEPT
    return clipped(masked, VALUE_LENGTH)
