"""The storage credentials that a REST catalog hands out for one table. They stay in memory."""

from collections.abc import Mapping
from typing import Any

from cognee_iceberg.catalogs.rest import wire
from cognee_iceberg.catalogs.settings import Settings

HEADER = {"X-Iceberg-Access-Delegation": "vended-credentials"}

PLACE_KEYS = ("s3.endpoint", "s3.region", "client.region", "s3.force-virtual-addressing")
"""They say where S3 is, and give no access to it."""

_S3_KEYS = ("s3.access-key-id", "s3.secret-access-key")
_TOKENS = {
    "gs": ("gcs.oauth2.token",),
    **dict.fromkeys(("abfs", "abfss", "wasb", "wasbs"), ("adls.sas-token",)),
}


def vended_settings(reply: wire.VendingResult, place: Mapping[str, Any]) -> Settings | None:
    """Only credentials are taken, since other settings can name code to run.

    The server's endpoint is taken only with the server's keys, so that ours are never sent there.
    """
    location = reply.metadata_location or ""
    # The specification says to choose the longest prefix that fits, and `config` only after these.
    fitting = sorted(
        (each for each in reply.storage_credentials or () if location.startswith(each.prefix)),
        key=lambda each: len(each.prefix),
    )
    given = Settings(place, reply.config or {}, *(each.config for each in fitting[-1:]))
    scheme = location.partition(":")[0]
    if scheme in ("s3", "s3a", "s3n") and all(key in given for key in _S3_KEYS):
        wanted: tuple[str, ...] = (*_S3_KEYS, "s3.session-token", *PLACE_KEYS)
    else:
        wanted = _TOKENS.get(scheme, ())
    return Settings({key: str(given[key]) for key in given if key.startswith(wanted)}) or None
