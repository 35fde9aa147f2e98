"""Which of a table's or namespace's properties names its owner."""

import re
from collections.abc import Mapping
from functools import lru_cache

# Most trusted first. Only a person sets the first ones, while engines fill in the others.
_KEYS = (
    "dataowner",
    "businessowner",
    "ownerteam",
    "owningteam",
    "teamowner",
    "technicalowner",
    "owners",
    "owner",
    "trinorunasowner",
    "hivemetastoretableowner",
    "hivemetastoredatabaseowner",
)

# What engines record when they run as a service. A Kerberos principal adds `/host@REALM`.
_PROCESS_ACCOUNT = re.compile(
    r"""(?: root | nobody | anonymous | public | owner | \? | hadoop | hdfs | yarn | hive | spark
          | livy | trino | presto | impala | flink | kafka | airflow | glue(?:_user)? | jovyan
          | appuser | ubuntu | ec2-user | emr-notebook | trusted-service-user ) (?:/.*@.*)?""",
    re.VERBOSE | re.IGNORECASE,
)


def owner_in(properties: Mapping[str, str]) -> str | None:
    """The account of a process is nobody whom one can ask, so it is no owner."""
    stated = stated_owners(properties).values()
    return next((name for name in stated if not _PROCESS_ACCOUNT.fullmatch(name[:300])), None)


def stated_owners(properties: Mapping[str, str]) -> dict[str, str]:
    """By key, the most trusted first."""
    keys = sorted(filter(is_owner_key, properties), key=lambda key: (_rank(key), key))
    return {key: name for key in keys if (name := properties[key].strip())}


def is_owner_key(key: str) -> bool:
    return _rank(key) < len(_KEYS)


@lru_cache(maxsize=1 << 12)
def _rank(key: str) -> int:
    letters = re.sub(r"[ ._-]", "", key.lower())
    return _KEYS.index(letters) if letters in _KEYS else len(_KEYS)
