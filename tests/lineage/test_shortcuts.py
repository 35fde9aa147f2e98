"""Our shortcuts give the tokens and the trees that sqlglot itself does."""

import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlglot import Dialect, ParseError, TokenError

from cognee_iceberg.lineage import parser
from cognee_iceberg.lineage.simplify import MISREAD
from cognee_iceberg.lineage.sql import UntraceableError, parse
from cognee_iceberg.lineage.tokens import GRAMMARS, plain_tokens
from cognee_iceberg.lineage.uncompiled import uncompiled
from cognee_iceberg.model import Query
from tests.support.shared import DATA, needs_shared_data

PIECES = r"""select a T_1 é x b r e group order by for version double precision begin show 0 1 25
    . , ( ) [ ] < > = ! | : + - * / % ' " ` \ $ @ # ; ? { -- /* */ /*+ 'a' "b" `c` '' (+)"""


def outline(tokens):
    return [(token.token_type, token.text, token.start, token.end) for token in tokens]


@settings(max_examples=500)
@given(st.lists(st.sampled_from([*PIECES.split(), *"      \n\t\r\xa0"]), max_size=8).map("".join))
def test_tokens_are_sqlglots_or_left_to_it(sql):
    for dialect in map(Dialect.get_or_raise, sorted(GRAMMARS)):
        if (tokens := plain_tokens(dialect.tokenizer_class, sql)) is not None:
            assert outline(tokens) == outline(dialect.tokenize(sql)), dialect


@pytest.mark.parametrize("grammar", sorted(GRAMMARS))
def test_every_keyword_is_read_as_sqlglot_reads_it(grammar):
    dialect = Dialect.get_or_raise(grammar)
    for keyword in dialect.tokenizer_class.KEYWORDS:
        for sql in (f"a {keyword.lower()} b", f"a.{keyword}(b)"):
            if (tokens := plain_tokens(dialect.tokenizer_class, sql)) is not None:
                assert outline(tokens) == outline(dialect.tokenize(sql)), sql


@pytest.mark.parametrize("grammar", [*sorted(GRAMMARS), "tsql", "oracle", "mysql", "clickhouse"])
def test_names_that_look_plain_give_sqlglots_own_trees(grammar):
    quote = "`" if grammar in ("bigquery", "databricks", "hive", "mysql", "spark") else '"'
    names = "a t.a t.a.b 'A' 'a.b' t.'a' any current_role sysdate information_schema.tables"
    for name in names.replace("'", quote).split():
        for sql in (
            f"SELECT {name}, {name} AS b, {name} AS c FROM t",
            f"WITH c AS (SELECT * FROM {name}) SELECT * FROM c",
        ):
            with suppress(ParseError):
                [expected] = Dialect.get_or_raise(grammar).parse(sql)
                assert parse([Query(grammar, sql)]).tree == expected, sql


@pytest.mark.parametrize("grammar", sorted(GRAMMARS))
def test_a_parser_that_is_loaded_from_source_gives_the_same_trees_and_is_limited(
    grammar, monkeypatch
):
    monkeypatch.setattr("cognee_iceberg.lineage.uncompiled.isfunction", lambda _: False)
    monkeypatch.setattr(parser, "_extended", parser._extended.__wrapped__)
    dialect, sql = Dialect.get_or_raise(grammar), "SELECT max(a) + 1 FROM t JOIN u ON t.b = u.b"
    assert set(uncompiled(dialect.parser_class).__mro__) & set(dialect.parser_class.__mro__) == {
        object
    }
    assert [parse([Query(grammar, sql)]).tree] == dialect.parse(sql)
    with pytest.raises(UntraceableError, match="too complex"):
        parse([Query(grammar, "SELECT 1 FROM " + "t JOIN " * 30 + "t")])


@needs_shared_data
def test_real_models_give_sqlglots_own_trees():
    quick = compared = 0
    for path in sorted(DATA.glob("dbt/*/manifest.json")):
        manifest = json.loads(path.read_text())
        grammar = manifest["metadata"]["adapter_type"]
        dialect = Dialect.get_or_raise(grammar)
        models = [n for n in manifest["nodes"].values() if n["resource_type"] == "model"]
        for sql in filter(None, (node.get("compiled_code") for node in models[:25])):
            try:
                [expected] = dialect.parse(sql)
            except (ParseError, TokenError):
                continue
            if not MISREAD.search(sql):
                assert parse([Query(grammar, sql)]).tree == expected
                compared += 1
                quick += plain_tokens(dialect.tokenizer_class, sql) is not None
    assert quick > 0.8 * compared > 50
