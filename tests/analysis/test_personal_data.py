import pytest
from hypothesis import given
from hypothesis import strategies as st

from cognee_iceberg.analysis.personal import flag_personal_data
from tests.analysis.builders import table


def flags(name, columns, **fields):
    entry = table(f"a.{name}", columns, **fields)
    return {column: flag.category for column, flag in flag_personal_data(entry).items()}


@pytest.mark.parametrize(
    ("column", "category"),
    [
        ("contactEmail", "email"),
        ("customeremail", "email"),
        ("phone_number_2", "phone"),
        ("LAST_NAME", "name"),
        ("customer_name", "name"),
        ("shipping_city", "address"),
        ("ssn", "government_id"),
        ("date_of_birth:date", "demographic"),
        ("card_number", "financial"),
        ("ip_address", "device"),
        ("user_name", "username"),
        ("password_hash", "credentials"),
        ("patient_diagnosis", "health"),
        ("driver_lat:double", "location"),
        ("SSN__c", "government_id"),
        ("Email__c", "email"),
        ("주민등록번호", "government_id"),
        ("이메일", "email"),
        ("고객_전화번호", "phone"),
        ("メールアドレス", "email"),
        ("身份证号", "government_id"),
    ],
)
def test_a_name_gives_the_category(column, category):
    assert list(flags("events", column).values()) == [category]


@pytest.mark.parametrize(
    "column",
    [
        "email_verified",
        "has_email",
        "contract_address",
        "이메일수신동의",
        "매장전화번호",
        "email:boolean",
        "email_sent_at:timestamp",
        "emails:long",
        "phone_type",
        "product_name",
        "company_phone",
        "order_state",
        "address_id:long",
        "file_location",
        "customer_id",
    ],
)
def test_what_is_only_about_personal_data_is_not_flagged(column):
    assert flags("customers", column) == {}


def test_a_name_and_a_city_are_personal_only_for_people():
    assert flags("dim_customers", "name city") == {"name": "name", "city": "address"}
    assert flags("stores", "name city") == flags("weather", "name city") == {}
    assert flags("signups", "email name city").keys() == {"email", "name", "city"}


def test_nested_fields_are_read_with_their_parents():
    columns = {
        "customer": {"name": "string", "phones": [{"kind": "string", "num": "string"}]},
        "product": {"name": "string"},
        "emails": ["string"],
    }
    assert flags("orders", columns) == {
        "customer.name": "name",
        "customer.phones.element.num": "phone",
        "emails": "email",
    }


def test_a_comment_counts_when_it_says_what_the_column_is():
    docs = {
        "a": "Email address of the buyer",
        "b": "Number of emails",
        "c": "Time at which we sent the email",
        "d": "The customer's date of birth.",
    }
    assert flags("t", "a b c d", docs=docs) == {"a": "email", "d": "demographic"}


@pytest.mark.parametrize(
    "declared",
    [
        {"docs": {"notes": "Free text [PII]", "email": "A shared inbox, not PII"}},
        {"docs": {"notes": "pii=true", "email": "pii: false"}},
        {"docs": {"notes": "Holds personal data", "email": "Does not contain personal data"}},
        {"properties": {"pii.notes": "true", "pii.email": "false"}},
        {"properties": {"column.notes.pii": "yes", "column.email.classification": "non-pii"}},
        {"properties": {"pii.columns": "notes", "pii": "false"}},
    ],
)
def test_a_declaration_beats_inference_in_both_directions(declared):
    entry = table("a.t", "notes email", **declared)
    [(field, flag)] = flag_personal_data(entry).items()
    assert (field, flag.confidence) == ("notes", 1.0)
    assert flag.reason.startswith("declared by")


def test_a_declaration_can_give_the_category_and_covers_nested_fields():
    columns = {"visit": {"code": "string", "room": "string"}}
    docs = {"visit": "PII: health", "visit.room": "not PII"}
    assert flags("t", columns, docs=docs) == {"visit": "health", "visit.code": "health"}


def test_a_field_can_qualify_the_struct_that_holds_it():
    assert flags("t", {"name": {"first": "string", "size": "int"}}) == {"name.first": "name"}


def test_a_table_declared_personal_is_never_without_a_flag():
    declared = {"properties": {"pii": "true"}}
    assert flags("t", "id city", **declared) == {"city": "address"}
    assert flags("t", "blob", **declared) == {"blob": "unspecified"}


@given(st.text(), st.text(), st.text())
def test_any_text_can_be_read(name, doc, value):
    entry = table("a.t", {name: "string"}, docs={name: f"{doc} pii"}, properties={"pii": value})
    assert flag_personal_data(entry).keys() <= {entry.columns[0].name}


def test_an_ip_is_personal_beside_a_user_agent_and_not_beside_a_port():
    assert flags("requests", "ip user_agent") == {"ip": "device", "user_agent": "device"}
    assert flags("nodes", "ip port:int") == {}
