"""Imitations of catalog servers that cannot run in the tests, on the loopback server.

Each has the habits that its source or recorded replies show. Where those do not tell, it follows
the REST specification.
"""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import urlsplit

from tests.support.rest_server import Response, RestServer, error

FORBIDDEN = error(403, "ForbiddenException", "Not authorized")


@dataclass
class Imitation(RestServer):
    path = ""
    """Where the catalog is on its host."""
    token_path = scope = signing_name = None
    needs_warehouse = nests = True
    missing = missing_namespace = None
    """The reply for what does not exist, where it is not the specification's."""
    forbidden = FORBIDDEN
    foreign = None
    """The reply for a table of another format. Without one, such a table is not listed."""
    expired = error(401, "NotAuthorizedException", "The token has expired")
    view_listing = None
    """The reply to every request for views, from a server that serves none."""

    def __post_init__(self):
        super().__post_init__()
        self.tokens, self.prefix = {"TOKEN"}, "catalogs/main"
        self.credential = "CLIENT_ID:CLIENT_SECRET"
        self.denied, self.foreigners = set(), set()

    def put_foreign(self, name):
        """Create a Hive or Delta table, or put one in an Iceberg table's place."""
        self.put(name, {})
        self.foreigners.add(name)
        if not self.foreign:
            self.drop(name)

    def _route(self, request):
        path = urlsplit(request.target).path
        if (request.method, path) == ("POST", self.token_path):
            if request.form.get("scope") != self.scope:
                return Response(400, {"error": "invalid_scope"})
            return self._issue_token(request)
        if request.method != "GET" or not path.startswith(f"{self.path}/v1/"):
            return Response(404, b"<html>Not found</html>")
        if not self._is_signed_in(request.headers.get("authorization", "")):
            return self.expired
        if path.endswith("/config") and self.needs_warehouse and "warehouse" not in request.query:
            return error(400, "BadRequestException", "Name a warehouse")
        if "parent" in request.query and not self.nests:
            return error(400, "BadRequestException", "Namespaces have one level")
        if "/views" in path and self.view_listing:
            return self.view_listing
        inner = {"target": request.target.removeprefix(self.path)}
        inner["headers"] = request.headers | {"authorization": next(iter(self.tokens))}
        return self._in_own_words(super()._route(replace(request, **inner)), path)

    def _is_signed_in(self, authorization):
        if self.signing_name:
            return self.tokens and f"/{self.signing_name}/aws4_request" in authorization
        return authorization.removeprefix("Bearer ") in self.tokens

    def _in_own_words(self, response, path):
        if response.status != 404:
            return response
        of_table = "/tables/" in path or "/views/" in path
        return (self.missing if of_table else self.missing_namespace) or response

    def _load(self, kind, namespace, name, request):
        if ".".join((*namespace, name)) in self.denied:
            return self.forbidden
        if ".".join((*namespace, name)) in self.foreigners and self.foreign:
            return self.foreign
        return super()._load(kind, namespace, name, request)


class Polaris(Imitation):
    path, token_path, scope = "/api/catalog", "/api/catalog/v1/oauth/tokens", "PRINCIPAL_ROLE:ALL"


class FederatedPolaris(Polaris):
    view_listing = error(400, "BadRequestException", "Cannot list views of a federated catalog")


class Lakekeeper(Imitation):
    path, scope = "/catalog", "lakekeeper"
    token_path = "/realms/REALM/protocol/openid-connect/token"
    forbidden = error(404, "NoSuchTableException", "Table not found or action forbidden")

    def _config(self):
        self.overrides = {"uri": self.uri.replace("127.0.0.1", "localhost") + self.path}
        return super()._config()

    def _route(self, request):
        target = request.target
        for top, *_ in self.namespaces:
            target = target.replace(f"/namespaces/{top.title()}", f"/namespaces/{top}")
        return super()._route(replace(request, target=target))

    def _load(self, kind, namespace, name, request):
        spellings = {each.lower(): each for each in self._entries[kind][namespace]}
        return super()._load(kind, namespace, spellings.get(name.lower(), name), request)


class OldLakekeeper(Lakekeeper):
    missing = forbidden = error(404, "TableActionForbidden", "Table not found or action forbidden")
    missing_namespace = error(404, "NamespaceActionForbidden", "Namespace not found or forbidden")


class Nessie(Imitation):
    path, needs_warehouse = "/iceberg", False

    def put(self, name, metadata, location=None):
        if snapshots := metadata.get("snapshots"):
            only = {k: v for k, v in snapshots[-1].items() if k != "parent-snapshot-id"}
            metadata = metadata | {"snapshots": [only], "snapshot-log": [], "metadata-log": []}
        super().put(name, metadata, location)

    def _route(self, request):
        self.prefix, self.overrides = "main%7Clake", {"uri": f"{self.uri}/iceberg/"}
        target = request.target.replace("/main/v1/config", "/v1/config")
        return super()._route(replace(request, target=target))


class Gravitino(Imitation):
    """As a caller meets it who has only grants on tables."""

    path, token_path, scope, needs_warehouse = "/iceberg", "/oauth2/token", "SCOPE", False
    missing = missing_namespace = FORBIDDEN
    expired = error(419, "AuthenticationTimeoutException", "The token has expired")
    view_listing = error(406, "UnsupportedOperationException", "This backend has no views")


class Unity(Imitation):
    path, nests = "/api/2.1/unity-catalog/iceberg", False
    missing = error(404, "BaseException", "Table not found")
    missing_namespace = error(404, "BaseException", "Schema not found")
    view_listing = Response(404, b"Status: 404\nDescription: Not Found")

    def __post_init__(self):
        super().__post_init__()
        self.views = False

    def _in_own_words(self, response, path):
        without_uniform = any(path.endswith(n.replace(".", "/tables/")) for n in self.foreigners)
        return response if without_uniform else super()._in_own_words(response, path)


class Databricks(Imitation):
    path, token_path, scope = "/api/2.1/unity-catalog/iceberg-rest", "/oidc/v1/token", "all-apis"
    nests = False
    foreign = error(400, "BadRequestException", "Table 'x' is not an Iceberg compatible table")


class Snowflake(Imitation):
    path, token_path = "/polaris/api/catalog", "/polaris/api/catalog/v1/oauth/tokens"
    scope, nests, view_listing = "session:role:ROLE", False, FORBIDDEN

    def __post_init__(self):
        super().__post_init__()
        self.credential = "None:PROGRAMMATIC_ACCESS_TOKEN"


class GlueRest(Imitation):
    path, signing_name, nests = "/iceberg", "glue", False
    forbidden = error(403, "AccessDeniedException", "Insufficient Lake Formation permission(s)")
    foreign = error(404, "NoSuchIcebergTableException", "Input table is not an iceberg table")
    expired = Response(403, {"message": "The security token included in the request is expired"})
    view_listing = error(406, "UnsupportedOperationException", "Not supported")

    def _page(self, key, items, request):
        if "pageToken" not in request.query:
            return Response(200, {key: [], "next-page-token": "0"})
        return super()._page(key, items, request)


class S3Tables(Imitation):
    path, signing_name, nests = "/iceberg", "s3tables", False
    expired = GlueRest.expired
    view_listing = Response(404, b"<UnknownOperationException/>")


def _google(code, status):
    return Response(code, {"error": {"code": code, "message": "As it says", "status": status}})


class BigLake(Imitation):
    path, nests = "/iceberg/v1/restcatalog", False
    missing = missing_namespace = _google(404, "NOT_FOUND")
    forbidden, expired = _google(403, "PERMISSION_DENIED"), _google(401, "UNAUTHENTICATED")

    def _route(self, request):
        known = "x-goog-user-project" in request.headers
        return super()._route(request) if known else self.forbidden

    def _page(self, key, items, request):
        return super()._page(key, items, request) if items else Response(200, {})


class OneLake(Imitation):
    path, token_path, nests = "/iceberg", "/TENANT_ID/oauth2/v2.0/token", False
    scope = "https://storage.azure.com/.default"

    def put(self, name, metadata, location=None):
        if "table-uuid" in metadata:
            metadata = json.loads(json.dumps(metadata))
            for each in (*metadata["schemas"], *metadata["snapshots"]):
                each["schema-id"] += 1
            metadata["current-schema-id"] += 1
            metadata["schemas"].insert(0, {"type": "struct", "schema-id": 0, "fields": []})
            if metadata["partition-specs"][0]["fields"]:
                metadata["partition-specs"][0]["spec-id"] = metadata["default-spec-id"] = 1
                metadata["partition-specs"].insert(0, {"spec-id": 0, "fields": []})
        super().put(name, metadata, location)


class LakeFormation(Imitation):
    """Glue's own API, for a caller who may not create tables. Metadata files go in `folder`."""

    folder: Path
    nests, foreign = False, True
    forbidden = Response(400, {"__type": "AccessDeniedException", "Message": "Insufficient"})
    expired = Response(400, {"__type": "ExpiredTokenException", "Message": "Expired"})

    def _route(self, request):
        given = json.loads(request.body)
        if not self.tokens:
            return self.expired
        match request.headers["x-amz-target"].removeprefix("AWSGlue."):
            case "GetDatabases":
                return Response(200, {"DatabaseList": [{"Name": n} for (n,) in self.namespaces]})
            case "GetDatabase" if (given["Name"],) in self.namespaces:
                return Response(200, {"Database": given})
            case "GetTables" if (given["DatabaseName"],) in self.namespaces:
                return Response(200, {"TableList": list(self._tables(given).values())})
            case "GetTable" if f"{given['DatabaseName']}.{given['Name']}" not in self.denied:
                if table := self._tables(given).get(given["Name"]):
                    return Response(200, {"Table": table})
        return self.forbidden

    def _tables(self, given):
        database, tables = given["DatabaseName"], {}
        for kind, table_type in (("tables", "ICEBERG"), ("views", "ICEBERG-VIEW")):
            for name, (body, etag) in self._entries[kind][database,].items():
                file = self.folder / f"{json.loads(etag)}.metadata.json"
                if f"{database}.{name}" not in self.denied:
                    file.write_text(json.dumps(json.loads(body)["metadata"]))
                pointer = {"table_type": table_type, "metadata_location": str(file)}
                foreign = f"{database}.{name}" in self.foreigners
                tables[name] = {"Name": name, "Parameters": {} if foreign else pointer}
        return tables


IMITATIONS = [
    ("polaris", Polaris),
    ("polaris", FederatedPolaris),
    ("lakekeeper", Lakekeeper),
    ("lakekeeper", OldLakekeeper),
    ("nessie", Nessie),
    ("gravitino", Gravitino),
    ("unity", Unity),
    ("databricks", Databricks),
    ("snowflake", Snowflake),
    ("glue-rest", GlueRest),
    ("s3-tables", S3Tables),
    ("lake-formation", LakeFormation),
    ("biglake", BigLake),
    ("onelake", OneLake),
]
"""Each with the name of its configuration in docs/catalogs.md."""
