"""AWS sessions from a catalog's properties, and SigV4 signing for AWS's REST catalogs."""

from hashlib import sha256

import boto3
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError

from cognee_iceberg.catalogs.settings import Settings
from cognee_iceberg.errors import ConfigError, DeniedError

_NO_BODY = {"x-amz-content-sha256": sha256().hexdigest()}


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


class Signer:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._session = settings, aws_session(settings, "client")
        self._service = settings.get("rest.signing-name", "execute-api")
        self._region = settings.get("rest.signing-region", self._session.region_name)
        if not self._region:
            raise ConfigError("SigV4 needs a region: set the catalog property rest.signing-region.")

    def sign(self, url: str, headers: dict[str, str]) -> dict[str, str]:
        # A bearer token moves to `Original-Authorization`, as in Iceberg's own clients.
        moved = {f"Original-{k}" if k == "Authorization" else k: v for k, v in headers.items()}
        request = AWSRequest("GET", url, headers=moved | _NO_BODY)
        try:
            if not (credentials := self._session.get_credentials()):
                raise NoCredentialsError
            signer = SigV4Auth(credentials.get_frozen_credentials(), self._service, self._region)
        except (BotoCoreError, ClientError) as error:
            raise DeniedError(
                f"Cannot sign the request: {self._settings.explain(error)}. "
                "Set client.profile-name, or AWS's own environment variables."
            ) from None
        signer.add_auth(request)
        return dict(request.headers)
