"""Naming a catalog, as pyiceberg does."""

import subprocess
import sys

import pytest

from cognee_iceberg.errors import ConfigError, UnknownNameError
from tests.support.catalogs import table
from tests.support.rest_server import RestServer


@pytest.fixture(autouse=True)
def yaml(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    return tmp_path / ".pyiceberg.yaml"


def catalogs(**uris):
    entries = (
        f"  {name}:\n    uri: {uri}\n    token: {name}-token\n" for name, uri in uris.items()
    )
    return "catalog:\n" + "".join(entries)


def test_properties_override_the_environment_which_overrides_the_file(
    yaml, rest, reader, monkeypatch
):
    yaml.write_text(catalogs(prod=rest.uri))
    reader("prod")
    monkeypatch.setenv("PYICEBERG_CATALOG__PROD__TOKEN", "from-environment")
    reader("prod")
    reader("prod", token="from-flag")

    sent = [request.headers["authorization"].split()[1] for request in rest.requests]
    assert sent == ["prod-token", "from-environment", "from-flag"]


def test_no_name_means_the_default_catalog_or_the_only_one(yaml, rest, reader):
    yaml.write_text(catalogs(prod=rest.uri))
    assert reader(None).name == "prod"
    yaml.write_text(catalogs(prod=rest.uri, default=rest.uri))
    assert reader(None).name == "default"
    yaml.write_text("default-catalog: dev\n" + catalogs(prod=rest.uri, dev=rest.uri))
    assert reader(None).name == "dev"
    yaml.write_text(catalogs(prod=rest.uri, dev=rest.uri))
    with pytest.raises(ConfigError, match=r"Name the catalog.*Known names: dev, prod"):
        reader(None)


def test_a_bare_uri_does_not_borrow_another_catalogs_credentials(yaml, rest, reader):
    yaml.write_text("default-catalog: prod\n" + catalogs(prod=rest.uri))
    with RestServer() as other:
        assert reader(None, uri=other.uri).name == "default"
    assert "authorization" not in other.requests[0].headers


def test_nested_settings_are_read(yaml, rest, reader):
    login = (
        "    auth:\n      type: basic\n      basic:\n        username: me\n        password: pw\n"
    )
    yaml.write_text(catalogs(prod=rest.uri) + login)
    reader("prod")
    assert rest.requests[0].headers["authorization"] == "Basic bWU6cHc="


def test_an_unknown_name_offers_near_matches(yaml, rest, reader):
    with pytest.raises(ConfigError, match="No catalog is configured"):
        reader(None)
    yaml.write_text(catalogs(production=rest.uri, dev=rest.uri))
    with pytest.raises(UnknownNameError, match="Did you mean production"):
        reader("prodution")


@pytest.mark.parametrize(
    "text",
    [
        "catalog:\n  prod:\n    token: plum-tree-77\n   uri: x\n",
        "catalog: {prod: {token: plum-tree-77}}\n",
        "catalog:\n\tprod:\n\t\ttoken: plum-tree-77\n",
        "catalog: plum-tree-77\n",
        "- plum-tree-77\n",
        "",
    ],
)
def test_a_broken_file_is_named_and_not_quoted(yaml, reader, text):
    yaml.write_text(text)
    with pytest.raises(ConfigError, match=r"\.pyiceberg\.yaml") as refusal:
        reader("prod")
    assert "plum" not in str(refusal.value)


@pytest.mark.parametrize(
    ("properties", "message"),
    [
        ({"uri": "catalog.db"}, "Cannot tell the kind"),
        ({"uri": "sqlite://"}, "names its file"),
        ({"uri": "sqlite://catalog.db"}, "names its file"),
        ({"uri": "http://"}, "no valid host"),
        ({"uri": "http://me:plum/tree@127.0.0.1"}, "Percent-encode"),
        ({"uri": "postgresql://me:a@plum@127.0.0.1/db"}, "Percent-encode"),
        ({"uri": "thrift:"}, "thrift://host:port"),
        ({"type": "rest"}, "needs a uri"),
        ({"type": "rest", "uri": "catalog.db"}, "must begin with https://"),
        ({"type": "nessie"}, "use rest, sql, glue or hive"),
        ({"type": "dynamodb"}, "pass the Catalog object"),
        ({"py-catalog-impl": "no_such_module.Catalog"}, "pyiceberg cannot open"),
    ],
)
def test_a_wrong_address_is_explained(reader, properties, message):
    with pytest.raises(ConfigError, match=message) as refusal:
        reader(**properties)
    assert "plum" not in str(refusal.value)


@pytest.mark.parametrize(
    "wrong",
    [
        {"timeout": "soon"},
        {"timeout": "0"},
        {"workers": "nan"},
        {"rest.sigv4-enabled": "maybe"},
        {"ssl.cabundle": "no-such-file.pem"},
        {"auth.type": "magic"},
    ],
)
def test_a_wrong_property_is_named(rest, reader, wrong):
    with pytest.raises(ConfigError, match=next(iter(wrong))):
        reader(**rest.properties, **wrong)
    assert rest.requests == []


def test_a_rest_address_is_the_same_however_it_is_spelled(rest, reader):
    spellings = [f"{rest.uri}/", rest.uri.upper(), rest.uri.replace("//", "//me:pw@")]
    assert {reader(uri=uri, warehouse="lake").address for uri in spellings} == {f"{rest.uri} lake"}


@pytest.mark.parametrize(
    ("extra", "module", "properties"),
    [
        ("azure", "azure.identity", {"uri": "http://{}", "auth.type": "entra"}),
        ("azure", "adlfs", {"uri": "abfss://lake@{}/warehouse"}),
        ("google", "google.auth", {"uri": "http://{}", "auth.type": "google"}),
        ("glue", "boto3", {"type": "glue", "glue.endpoint": "http://{}"}),
        ("hive", "thrift", {"uri": "thrift://{}"}),
        ("postgres", "psycopg", {"uri": "postgresql://{}/lake"}),
        ("sigv4", "botocore", {"uri": "http://{}", "rest.sigv4-enabled": "true"}),
    ],
)
def test_a_missing_extra_names_its_install_command(extra, module, properties, dead_port):
    properties = {key: value.format(f"127.0.0.1:{dead_port}") for key, value in properties.items()}
    code = f"sys.modules[{module!r}] = None; open_catalog(None, {properties})"
    assert f"pip install '.[{extra}]'" in python(code).stderr.splitlines()[-1]


def test_a_local_catalog_is_read_without_the_slow_imports(forge):
    forge.put("a.t", table())
    code = f"""lake = open_catalog(None, {forge.properties})
assert lake.load(lake.list(bool).entries[0], None).content
print(*sys.modules)"""
    imported = set(python(code).stdout.split())
    assert "sqlite3" in imported
    assert not imported & {"pyiceberg", "pyarrow", "sqlalchemy", "requests", "tenacity"}


def python(code):
    opening = "import sys\nfrom cognee_iceberg.catalogs.connect import open_catalog\n"
    return subprocess.run([sys.executable, "-c", opening + code], capture_output=True, text=True)
