"""Asking for tables in plain words."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from cognee_iceberg import Lakehouse
from tests.support.forge import Forge, table


@pytest.fixture
async def lakehouse(shop, synced):
    await synced()
    return Lakehouse()


def by_name(hits):
    return {hit.name: hit for hit in hits}


@pytest.mark.parametrize(
    ("question", "name", "why", "columns"),
    [
        ("Who was hired last?", "hr.employees", "columns match hired", ("hiredOn",)),
        ("refrigerated trucks", "ops.t_0017", "description matches refrigerated", ()),
        ("temperatures in celsius", "ops.t_0017", "column comments match celsius", ("k1",)),
        ("which browsers?", "web.pageviews", "columns match browsers", ("device.browser",)),
        ("page views", "web.pageviews", "has nearly this name", ()),
        ("most viewed page", "web.pageviews", "name matches", ()),
        ("our clients", "sales.customers", "name matches clients (loosely)", ("customer_id",)),
    ],
)
def test_a_hit_says_why_and_names_its_columns(lakehouse, question, name, why, columns):
    hit = by_name(lakehouse.find(question, limit=2))[name]

    assert hit.why.startswith(why)
    assert hit.columns == columns


def test_the_table_between_two_named_ones_comes_along(lakehouse):
    hits = by_name(lakehouse.find("Which brands do customers in each city buy?", limit=5))

    assert {"sales.customers", "sales.orders", "sales.lines", "sales.products"} <= hits.keys()
    assert "likely joins sales." in hits["sales.lines"].why


async def test_a_named_table_that_everything_joins_is_not_crowded_out(forge, synced, names):
    forge.put("crm.customers", table([("customer_id", "long")], keys=["customer_id"]))
    forge.put_all(
        (f"{namespace}.{subject}_{kind}", table([("customer_id", "long"), ("amount", "double")]))
        for namespace, subjects in (("support", "refund ticket call"), ("sales", "quote order"))
        for subject in subjects.split()
        for kind in ("facts", "history", "daily", "events", "archive", "notes", "status", "raw")
    )
    await synced()

    assert "crm.customers" in names("refunds by customer")


def test_a_view_comes_along_with_the_table_it_reads(lakehouse):
    hits = by_name(lakehouse.find("the email of a buyer"))

    assert "reads sales.customers" in hits["sales.v1"].why


def test_an_unrelated_question_finds_nothing(lakehouse):
    assert lakehouse.find("photosynthesis of algae") == []


def test_scores_fall_from_one_and_a_short_list_begins_a_long_one(lakehouse):
    hits = lakehouse.find("customer orders by product", limit=0)
    scores = [hit.score for hit in hits]

    assert scores[0] == 1 > scores[-1] >= 0
    assert scores == sorted(scores, reverse=True)
    assert list(by_name(lakehouse.find("customer orders by product", limit=2))) == [
        hit.name for hit in hits[:2]
    ]


@pytest.mark.parametrize(
    ("question", "first"),
    [
        ("orders", "a.orders"),
        ("Orders", "a.Orders"),
        ("b.order_items", "b.order_items"),
        ("c.order_items", "c.order_items"),
        ("ORDER_ITEMS_REF", "z.wide"),
        ("address.zip", "z.wide"),
        ("from", "z.wide"),
        ("z.`v1.2`", "z.`v1.2`"),
    ],
)
async def test_an_exact_name_comes_first(forge, synced, names, question, first):
    rivals = [("order_id", "long"), ("order_items", "long"), ("zip", "string")]
    for name in ("a.orders", "a.Orders", "a.orders_daily", "b.order_items", "c.order_items"):
        forge.put(name, table(rivals))
    forge.put(("z", "v1.2"), table(rivals))
    own = [("order_items_ref", "long"), ("from", "date"), ("address", [("zip", "string")])]
    forge.put("z.wide", table([*((f"c{n}", "int") for n in range(300)), *own]))
    await synced()

    assert names(question)[0] == first


async def test_the_last_of_2000_columns_is_found(shop, synced):
    features = [(f"feature_{n}", "double") for n in range(1999)]
    shop.put("ml.features", table([*features, ("churn_risk", "double")]))
    await synced()

    best = Lakehouse().find("what is the risk of churn?")[0]

    assert (best.name, best.columns) == ("ml.features", ("churn_risk",))


@pytest.mark.parametrize(
    ("question", "first"),
    [
        ("고객의 배송지는 어디에 있나요?", "판매.고객정보"),
        ("환불을 요청한 이유", "판매.t1"),
        ("책을 찾아줘", "도서.책"),
        ("Welche Rechnungen sind fällig?", "buchhaltung.rechnung"),
        ("Wo steht die Größe?", "lager.artikel"),
        ("Nummer des Lieferanten", "lager.wareneingang"),
        ("Prüfung", "lager.t2"),
    ],
)
async def test_korean_and_german_are_found_by_their_own_words(shop, synced, names, question, first):
    shop.put_all(
        {
            "판매.고객정보": table([("고객번호", "long"), ("배송지주소", "string")]),
            "판매.t1": table([("c1", "string", "환불 요청 사유입니다")]),
            "도서.책": table([("제목", "string")]),
            "buchhaltung.rechnung": table([("faelligkeitsdatum", "date")]),
            "lager.artikel": table([("groesse", "string"), ("farbe", "string")]),
            "lager.wareneingang": table([("lieferantennummer", "long")]),
            "lager.t2": table([("c1", "date", "Datum der letzten Qualitätsprüfung")]),
        }.items()
    )
    await synced()

    assert names(question)[0] == first


async def test_one_catalog_ranks_alike_whatever_else_is_synced(lakehouse, synced, tmp_path):
    alone = lakehouse.find("customer orders")
    other = Forge(tmp_path / "other", "other")
    other.put("sales.orders", table([("customer_id", "long")]))
    await synced(other)

    assert lakehouse.find("customer orders", catalog="lake") == alone
    assert {hit.catalog for hit in lakehouse.find("customer orders")} == {"lake", "other"}


@pytest.mark.parametrize(
    "odd", ["?", "the of", "\0", "\udcff", "(.*[", "'; DROP TABLE tables; --", "x" * 9000]
)
def test_odd_text_in_a_question_does_no_harm(lakehouse, odd):
    assert len(lakehouse.find(odd)) <= 10
    assert "hr.employees" in by_name(lakehouse.find(f"salary of employees {odd}"))


async def test_a_table_with_no_words_or_columns_is_found_by_name(forge, synced, names):
    forge.put("a.___", table([]))
    forge.put("a.b", table([("x\ny", "int"), ("%", "int")]))
    await synced()

    assert names("a.___")[0] == "a.___"
    assert names("%")[0] == "a.b"


def test_threads_get_the_answers_that_one_would(lakehouse):
    questions = [f"{what} in {year}" for what in ("orders", "salaries") for year in range(20)]

    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(lakehouse.find, questions))

    assert together == [lakehouse.find(question) for question in questions]


def test_find_imports_neither_cognee_nor_a_network_client(lakehouse):
    code = """if True:
        import sys, cognee_iceberg
        print(cognee_iceberg.Lakehouse().find("clients")[0].name)
        print(*{"cognee", "requests", "httpx", "urllib3"} & sys.modules.keys())"""

    output = subprocess.check_output([sys.executable, "-c", code], text=True)

    assert output.split() == ["sales.customers"]


@pytest.mark.parametrize("tenants", [12, 450])
async def test_copies_of_a_table_give_way_to_the_other_tables_needed(forge, synced, tenants):
    schema = {
        "refunds": "refund_id customer_id amount",
        "customers": "customer_id name",
        "servers": "host port",
    }
    forge.put_all(
        (f"tenant_{n}.{name}", table([(column, "long") for column in columns.split()]))
        for n in range(tenants)
        for name, columns in schema.items()
    )
    await synced()

    first, second = Lakehouse().find("refunds by customer", limit=2)
    tenant = first.name.partition(".")[0]
    assert {first.name, second.name} == {f"{tenant}.refunds", f"{tenant}.customers"}
    assert first.why.endswith(f"one of {tenants} copies")
    assert Lakehouse().find("refunds in tenant 7")[0].name == "tenant_7.refunds"
    assert sum("refunds" in hit.name for hit in Lakehouse().find("refunds", limit=0)) == tenants
