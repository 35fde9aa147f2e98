import pytest

from tests.analysis.builders import CUSTOMERS, traced, view

C = "sales.customers"


def derivation(sql, dialect="spark"):
    """How the view's only column comes from `name`."""
    _, edges = traced([CUSTOMERS, view("marts.v", "x", sql, dialect=dialect)])
    feeding = (edge for edge in edges["marts.v"] if edge.kind == "derived_from")
    return {edge.end.column: edge.derivation for edge in feeding}["name"]


EXPRESSIONS = {
    "copy": ["name", "(name)", "c.NAME"],
    "expression": [
        *("concat(name, '!')", "name || '!'", "lower(name)", "coalesce(NULL, name)"),
        *("substring(name, 2)", "CASE WHEN true THEN name END", "if(name = '', '?', name)"),
        *("min(name)", "max(name)", "any_value(name)", "first(name)", "array_agg(name)"),
        *("listagg(name, ',')", "lag(name) OVER (ORDER BY name)", "max_by(name, customer_id)"),
        *("concat(md5(name), name)", "hex(name)", "our_udf(name)", "st_geohash(name)"),
        *("named_struct('a', name)", "decode(customer_id, 1, 'x', name)"),
        "percentile_disc(0.5) WITHIN GROUP (ORDER BY name)",
    ],
    "hash": [
        *("md5(name)", "sha2(name, 256)", "sha1(name)", "xxhash64(name)", "hash(name)"),
        *("hex(aes_encrypt(name, 'k'))", "sha2(concat(lower(name), 'salt'), 256)"),
        *("max(md5(name))", "CASE WHEN name IS NOT NULL THEN md5(name) END", "crc32(name)"),
        "named_struct('a', md5(name)).a",
    ],
    "aggregate": [
        *("count(name)", "count(DISTINCT md5(name))", "sum(name)", "avg(name)", "length(name)"),
        *("name = 'x'", "name IS NULL", "name LIKE 'a%'", "name RLIKE 'a'", "name IN ('a')"),
        *("CASE WHEN name > 'a' THEN 1 END", "CASE name WHEN 'a' THEN 1 END", "attrs[name]"),
        *("max(customer_id) OVER (PARTITION BY name)", "rank() OVER (ORDER BY name)"),
        *("max_by(customer_id, name)", "max(customer_id) FILTER (WHERE name > 'a')"),
        *("approx_count_distinct(name)", "md5(count(name))", "size(collect_set(name))"),
        *("decode(name, 'a', 1, 2)", "nvl2(name, 1, 0)"),
    ],
}


@pytest.mark.parametrize(
    ("expression", "expected"), [(e, kind) for kind, some in EXPRESSIONS.items() for e in some]
)
def test_an_expression_says_how_much_of_its_origin_it_holds(expression, expected):
    assert derivation(f"SELECT {expression} FROM {C} c") == expected


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        (f"WITH a AS (SELECT name n FROM {C}) SELECT * FROM (SELECT n FROM a)", "copy"),
        (f"SELECT (SELECT name FROM {C} LIMIT 1)", "copy"),
        (f"SELECT md5(name) FROM {C} UNION ALL SELECT name FROM {C}", "copy"),
        (f"SELECT count(name) FROM {C} UNION SELECT to_hex(md5(to_utf8(name))) FROM {C}", "hash"),
        (f"WITH a AS (SELECT hmac_sha256(name, 'k') h FROM {C}) SELECT upper(h) FROM a", "hash"),
        (f"SELECT to_hex(sha256(name)) FROM {C}", "hash"),
        (f"SELECT max(n) FROM (SELECT count(name) n FROM {C})", "aggregate"),
        (f"SELECT array_agg(customer_id ORDER BY name) FROM {C}", "aggregate"),
        (f"SELECT listagg(customer_id, ',') WITHIN GROUP (ORDER BY name) FROM {C}", "aggregate"),
        (f"SELECT max(customer_id) OVER w FROM {C} WINDOW w AS (PARTITION BY name)", "aggregate"),
        (f"SELECT EXISTS (SELECT 1 FROM {C} WHERE name = 'a')", "aggregate"),
        (f"SELECT h FROM {C} CROSS JOIN UNNEST(ARRAY[md5(name)]) t(h)", "hash"),
        (
            f"WITH RECURSIVE r(a, b, c) AS (SELECT md5(name), md5(name), name FROM {C} "
            "UNION ALL SELECT b, c, c FROM r) SELECT a FROM r",
            "copy",
        ),
    ],
)
def test_steps_compose_and_the_most_revealing_path_wins(sql, expected):
    assert derivation(sql, "trino") == expected
