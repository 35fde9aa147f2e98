"""An AWS session from a catalog's properties, for Glue and for signed REST requests."""

import boto3
from botocore.exceptions import BotoCoreError

from cognee_iceberg.catalogs.settings import Settings
from cognee_iceberg.errors import ConfigError


def aws_session(settings: Settings, *prefixes: str) -> boto3.Session:
    def setting(name: str) -> str | None:
        value: str | None = settings.first(*(f"{prefix}.{name}" for prefix in prefixes))
        return value

    try:
        return boto3.Session(
            profile_name=setting("profile-name"),
            region_name=setting("region"),
            aws_access_key_id=setting("access-key-id"),
            aws_secret_access_key=setting("secret-access-key"),
            aws_session_token=setting("session-token"),
            botocore_session=settings.get("botocore_session"),
        )
    except BotoCoreError as error:
        raise ConfigError(f"Cannot set up AWS access: {settings.explain(error)}.") from None
