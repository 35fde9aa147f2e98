"""Signing in to a REST catalog, and keeping credentials where they belong."""

import ssl
from datetime import UTC, datetime
from ipaddress import ip_address
from itertools import count

import pytest
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from pyiceberg.catalog import load_catalog

from cognee_iceberg.errors import ConfigError, DeniedError, LakehouseError, UnreachableError
from tests.support.catalogs import everywhere, failures, table
from tests.support.rest_server import Response, RestServer, error

SECRET = "plum-tree-77"


@pytest.fixture
def guarded():
    with RestServer(credential=f"robot:{SECRET}") as server:
        for number in range(100):
            server.put(f"a.t{number}", table())
        yield server


@pytest.fixture(params=["credential", "auth.type"])
def oauth2(request, guarded):
    """Both of pyiceberg's ways to say it."""

    def properties(secret=SECRET):
        if request.param == "credential":
            return {"uri": guarded.uri, "credential": f"robot:{secret}"}
        return {
            "uri": guarded.uri,
            "auth.type": "oauth2",
            "auth.oauth2.client-id": "robot",
            "auth.oauth2.client_secret": secret,
            "auth.oauth2.token_url": f"{guarded.uri}/v1/oauth/tokens",
        }

    return properties


def test_a_bearer_token_signs_in(rest, memory):
    rest.tokens = {SECRET}
    rest.put("a.t", table())
    assert memory.sync(token=f"{SECRET}\n", **rest.properties).added == 1


@pytest.mark.parametrize("token", [SECRET, f"{SECRET}\r\nX-Smuggled: 1", f"{SECRET}€"])
def test_a_wrong_token_is_never_repeated_back(rest, memory, home, token):
    rest.tokens = {"another"}
    with pytest.raises(LakehouseError, match="token") as refusal:
        memory.sync(token=token, **rest.properties)
    assert SECRET not in str(refusal.value)
    assert not home.exists()


def test_a_wrong_client_secret_is_denied_once_and_masked(guarded, oauth2, memory, home):
    with pytest.raises(DeniedError, match="invalid_client") as refusal:
        memory.sync(**oauth2("pear-tree-12"))
    assert "pear-tree" not in str(refusal.value)
    assert len(guarded.requests) == 1
    assert not home.exists()


@pytest.mark.parametrize("status", [401, 419])
def test_a_token_that_expires_in_mid_run_is_renewed_once(guarded, oauth2, memory, status):
    loads = count()

    def expire(request):
        if "/tables/" in request.target and next(loads) == 30:
            guarded.tokens.clear()
            return error(status)
        return None

    guarded.intercept = expire

    assert memory.sync(**oauth2()).added == 100
    assert len(guarded.asked("/oauth/tokens")) == 2


def test_a_server_that_refuses_every_token_is_not_asked_for_one_per_table(guarded, oauth2, memory):
    guarded.fail("/tables/", 401)
    assert {cause for _, cause in failures(memory.sync(**oauth2()))} == {"denied"}
    assert len(guarded.asked("/oauth/tokens")) <= 4


def test_an_issued_token_or_a_secret_that_is_echoed_is_masked(guarded, oauth2, reader):
    def echo(request):
        said = f"{request.headers.get('authorization', '').removeprefix('Bearer')}, {SECRET}"
        return request.method == "GET" and error(403, message=said)

    guarded.intercept = echo
    with pytest.raises(DeniedError, match=r"\*\*\*, \*\*\*"):
        reader(**oauth2())


def test_the_token_endpoint_is_retried_too(guarded, oauth2, reader):
    guarded.fail("/oauth/tokens", 503, times=2)
    assert len(reader(**oauth2()).list(everywhere).entries) == 100


def test_a_separate_identity_provider_gets_the_scope_and_the_catalog_no_secret(guarded, reader):
    with RestServer(credential=f"robot:{SECRET}") as provider:
        provider.tokens = guarded.tokens
        where = {"oauth2-server-uri": f"{provider.uri}/v1/oauth/tokens"}
        reader(uri=guarded.uri, credential=f"robot:{SECRET}", scope="PRINCIPAL_ROLE:ALL", **where)
    assert provider.requests[0].form["scope"] == "PRINCIPAL_ROLE:ALL"
    assert SECRET not in repr(guarded.requests)


def test_pyicebergs_other_auth_managers_are_used(rest, reader):
    login = {"auth.basic.username": "me", "auth.basic.password": "pw"}
    reader(**rest.properties, **{"auth.type": "basic"}, **login)
    assert rest.requests[0].headers["authorization"] == "Basic bWU6cHc="


@pytest.mark.parametrize("given_as", ["properties", "object"])
def test_vended_credentials_are_never_asked_for(rest, memory, given_as):
    rest.put("a.t", table())
    properties = {"header.X-Iceberg-Access-Delegation": "vended-credentials", **rest.properties}
    catalog = load_catalog("lake", **properties) if given_as == "object" else "lake"
    rest.intercept = lambda asked: "x-iceberg-access-delegation" in asked.headers and error(403)

    assert memory.sync(catalog, **properties).added == 1
    assert {request.method for request in rest.requests} == {"GET"}


def test_a_redirect_cannot_send_our_token_to_another_server(rest, reader):
    with RestServer() as other:
        rest.fail("", Response(307, headers={"Location": f"{other.uri}/v1/config"}))
        with pytest.raises(ConfigError, match="uri"):
            reader(token=SECRET, **rest.properties)
    assert other.requests == []


def test_an_override_cannot_send_our_token_to_another_server(rest, memory):
    rest.put("a.t", table())
    with RestServer() as other:
        rest.overrides = {"uri": f"{other.uri}/catalog"}
        assert memory.sync(token=SECRET, **rest.properties).added == 1

        rest.fail("/namespaces", 404)
        with pytest.raises(LakehouseError, match=f"sends its clients to {other.uri}/catalog"):
            memory.sync(token=SECRET, **rest.properties)
    assert other.requests == []


def test_sigv4_signs_what_is_actually_sent(rest, memory):
    def verify(request):
        given = request.headers["authorization"]
        signed = given.split("SignedHeaders=")[1].split(",")[0].split(";")
        headers = {name: request.headers[name] for name in signed}
        path = request.target.partition("?")[0]
        again = AWSRequest("GET", rest.uri + path, headers, params=request.query)
        again.context["timestamp"] = request.headers["x-amz-date"]
        signer = SigV4Auth(Credentials("key", SECRET), "glue", "eu-west-1")
        text = signer.string_to_sign(again, signer.canonical_request(again))
        return None if given.endswith(signer.signature(text, again)) else error(403)

    rest.intercept = verify
    rest.put(("my ns", "a+b", "x/y"), table())
    aws = {"rest.sigv4-enabled": "true", "rest.signing-name": "glue", "client.region": "eu-west-1"}
    aws |= {"client.access-key-id": "key", "warehouse": "123:s3tables/b", **rest.properties}

    assert memory.sync(**aws, **{"client.secret-access-key": SECRET}).added == 1
    with pytest.raises(DeniedError):
        memory.sync(**aws, **{"client.secret-access-key": "wrong"})


def test_sigv4_without_aws_credentials_says_so(rest, reader):
    with pytest.raises(DeniedError, match="Unable to locate credentials"):
        reader(**rest.properties, **{"rest.sigv4-enabled": "yes", "client.region": "eu-west-1"})


def test_the_environments_proxy_is_used(rest, reader, monkeypatch, dead_port):
    rest.intercept = lambda request: Response(200, {"defaults": {}, "overrides": {}})
    monkeypatch.setenv("http_proxy", rest.uri.replace("//", "//me:pw@"))

    reader(uri=f"http://127.0.0.1:{dead_port}")

    assert rest.requests[0].target == f"http://127.0.0.1:{dead_port}/v1/config"
    assert rest.requests[0].headers["proxy-authorization"] == "Basic bWU6cHc="


def test_a_private_authority_must_be_trusted_by_name(tmp_path, reader):
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=test")
    years = (datetime(year, 1, 1, tzinfo=UTC) for year in (2000, 2100))
    host = x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, *years)
    certificate = builder.add_extension(host, critical=False).sign(key, hashes.SHA256())
    pem, bundle = serialization.Encoding.PEM, tmp_path / "bundle.pem"
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    bundle.write_bytes(certificate.public_bytes(pem) + private)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(bundle)

    with RestServer(tls=context) as server:
        with pytest.raises(UnreachableError, match=r"ssl\.cabundle"):
            reader(**server.properties)
        assert reader(**server.properties, **{"ssl.cabundle": str(bundle)}).address == server.uri
