"""Glue's particulars: on moto, and on a stand-in for the paging and faults that moto lacks."""

import json

import boto3
import pytest

from cognee_iceberg.errors import ConfigError, DeniedError, UnreachableError
from tests.support.catalogs import counts, everywhere, failures, table
from tests.support.forge import view
from tests.support.rest_server import Response
from tests.support.servers import KEY, SECRET


class Account:
    def __init__(self, properties):
        session = boto3.Session(KEY, SECRET, region_name="us-east-1")
        self.glue = session.client("glue", endpoint_url=properties["glue.endpoint"])
        self.s3 = session.client("s3", endpoint_url=properties["s3.endpoint"])
        self.glue.create_database(DatabaseInput={"Name": "a.b", "Description": "Dotted"})

    def put(self, name, metadata, table_type="ICEBERG", **more):
        key = f"{name}/00000.metadata.json"
        self.s3.put_object(Bucket="lake", Key=key, Body=json.dumps(metadata))
        parameters = {"table_type": table_type, "metadata_location": f"s3://lake/{key}"}
        self.entry({"Name": name, "Parameters": parameters, **more})

    def entry(self, definition):
        try:
            self.glue.create_table(DatabaseName="a.b", TableInput=definition)
        except self.glue.exceptions.AlreadyExistsException:
            self.glue.update_table(DatabaseName="a.b", TableInput=definition)


@pytest.fixture
def account(glue):
    return Account(glue)


def test_only_iceberg_entries_are_read_and_a_dot_is_no_nesting(glue, account, memory):
    account.put("t", table())
    account.put("v", view("SELECT 1", [("one", "int")]), table_type="iceberg-view")
    account.entry({"Name": "csv"})
    account.entry({"Name": "delta", "Parameters": {"table_type": "delta"}})

    report = memory.sync(**glue)

    assert (report.not_iceberg, report.complete) == (2, True)
    assert memory.names() == ["`a.b`.t", "`a.b`.v"]


def test_documentation_kept_in_glue_is_read_and_followed(glue, account, memory):
    metadata = table("id", "total")
    account.put("t", metadata)
    memory.sync(**glue)
    dropped = {"Name": "id", "Comment": "Old", "Parameters": {"iceberg.field.current": "false"}}
    columns = [{"Name": "total", "Comment": "In EUR"}, dropped]
    account.put(
        "t", metadata, Description="Sales", Owner="me", StorageDescriptor={"Columns": columns}
    )

    assert counts(memory.sync(**glue)) == (0, 1, 0, 0)
    known = memory["`a.b`.t"].table
    assert (known.description, known.owner) == ("Sales", "me")
    assert [column.doc for column in known.columns] == [None, "In EUR"]


def test_a_table_replaced_by_another_format_is_forgotten(glue, account, memory):
    account.put("t", table())
    memory.sync(**glue)
    account.entry({"Name": "t", "Parameters": {"table_type": "delta"}})
    assert counts(memory.sync(**glue)) == (0, 0, 0, 1)


def refusal(code, status=400):
    return Response(status, {"__type": code, "Message": "Injected by the test"})


@pytest.fixture
def scripted(rest):
    """Properties of a Glue that answers with the given function of an operation and its input."""

    def serve(answer):
        def respond(request):
            reply = answer(request.headers["x-amz-target"].split(".")[1], json.loads(request.body))
            return reply if isinstance(reply, Response) else Response(200, reply)

        rest.intercept = respond
        keys = {"glue.access-key-id": KEY, "glue.secret-access-key": SECRET}
        return {"type": "glue", "glue.endpoint": rest.uri, "glue.region": "eu-west-1", **keys}

    return serve


def test_pages_are_followed_through_throttling_and_empty_ones(scripted, reader):
    def iceberg(name):
        return {"Name": name, "Parameters": {"table_type": "iceberg"}}

    replies = {
        ("GetDatabases", None): [{"DatabaseList": [], "NextToken": "2"}],
        ("GetDatabases", "2"): [{"DatabaseList": [{"Name": "a"}]}],
        ("GetTables", None): [{"TableList": [iceberg("t")], "NextToken": "2"}],
        ("GetTables", "2"): [refusal("ThrottlingException"), {"TableList": [iceberg("u")]}],
    }

    def answer(operation, given):
        assert given["CatalogId"] == "123456789012"
        queue = replies[operation, given.get("NextToken")]
        return queue.pop(0) if len(queue) > 1 else queue[0]

    listing = reader(**scripted(answer), **{"glue.id": "123456789012"}).list(everywhere)

    assert [entry.identifier for entry in listing.entries] == [("a", "t"), ("a", "u")]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (refusal("AccessDeniedException"), "denied"),
        (refusal("InternalServiceException", 500), "unreachable"),
        (refusal("GlueEncryptionException"), "unreadable"),
    ],
)
def test_a_database_that_cannot_be_listed_is_reported_by_cause(scripted, memory, fault, cause):
    databases = {"DatabaseList": [{"Name": "a"}]}
    properties = scripted(lambda operation, _: databases if operation == "GetDatabases" else fault)
    assert failures(memory.sync(**properties)) == [("a", cause)]


def test_wrong_keys_are_denied_and_create_nothing(scripted, memory, home):
    with pytest.raises(DeniedError, match="Check the AWS credentials"):
        memory.sync(**scripted(lambda *_: refusal("UnrecognizedClientException")))
    assert not home.exists()


def test_an_unreachable_glue_says_so(scripted, dead_port, memory):
    with pytest.raises(UnreachableError, match="Could not connect"):
        memory.sync(**scripted(None) | {"glue.endpoint": f"http://127.0.0.1:{dead_port}"})


def test_a_missing_region_is_asked_for(rest, reader):
    with pytest.raises(ConfigError, match=r"set glue\.region"):
        reader(type="glue", **{"glue.endpoint": rest.uri})
