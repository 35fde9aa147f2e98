"""Which tables share a document, and what a change to one of them disturbs."""

import json
import re
from importlib import import_module
from unittest.mock import patch

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from cognee_iceberg.documents import packing
from cognee_iceberg.metadata.parse import parse
from cognee_iceberg.model import Activity, Column, Table
from cognee_iceberg.render import markdown
from cognee_iceberg.render.sections import Budget
from tests.support import forge, workload


def tokens(text):
    return len(re.findall(r"\w+|\S", text))


def documents(tables, chunk):
    """`tables` are pairs of a table and its activity."""
    rendered = [markdown.render(*each, packing.page_budget(chunk)) for each in tables]
    return list(packing.documents(rendered, chunk))


def texts(catalog, size):
    parsed = (
        parse(json.dumps(m).encode(), "lake", tuple(n.split("."))) for n, m in catalog.items()
    )
    pairs = [(each.table, each.activity) for each in parsed]
    return {document.text for document in documents(pairs, Budget(size, tokens))}


@pytest.mark.parametrize("size", [254, 4096])
def test_an_append_changes_one_document_of_commits(size):
    catalog = dict(workload.tables(40))
    before = texts(catalog, size)
    assert len(before) < len(catalog)

    for name in list(catalog)[::10]:
        latest = forge.append(catalog[name])["current-snapshot-id"]
        after = texts(catalog, size)
        [new], [old] = after - before, before - after
        assert f"Commits to Iceberg table lake.{name}\n" in old
        assert f"Latest commit {latest}" in new
        before = after


@pytest.mark.parametrize("size", [254, 4096])
def test_a_drop_changes_at_most_one_document_of_each_kind(size):
    catalog = dict(workload.tables(40))
    before = texts(catalog, size)

    for name in list(catalog)[::10]:
        del catalog[name]
        after = texts(catalog, size)
        kinds = [text.startswith("# Commits") for text in after - before]
        assert len(kinds) == len(set(kinds))
        assert not any(f"lake.{name}\n" in text for text in after)
        before = after


def test_a_table_alone_keeps_ten_commits_and_in_a_crowd_its_latest_commit_and_tag():
    catalog = dict(workload.tables(36, width=4, commits=50))
    for metadata in catalog.values():
        metadata["refs"]["v1"] = {"snapshot-id": metadata["current-snapshot-id"], "type": "tag"}

    alone = "".join(texts(dict([next(iter(catalog.items()))]), 4096))
    crowd = "".join(texts(catalog, 4096))

    assert re.findall(r"(\d+),000 rows in all", alone) == [str(n) for n in range(50, 40, -1)]
    assert crowd.count("50,000 rows in all") == crowd.count("- tag `v1`") == 36


def test_a_new_column_or_owner_disturbs_one_document_of_a_wide_table():
    def wide(width, owner):
        columns = tuple(Column(n, f"c{n}", "int") for n in range(width))
        table = Table("prod", ("a", "t"), columns, owner=owner)
        return {each.text for each in documents([(table, Activity())], Budget(254, tokens))}

    before = wide(1000, "ops")
    assert len(before) > 3
    assert len(wide(1001, "ops") - before) == 1
    assert len(wide(1000, "the platform team") - before) == 1


comments = st.lists(st.text("ab .!…`\n측", max_size=200), max_size=8)


@pytest.mark.cognee
@pytest.mark.usefixtures("dataset")
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=40)
@given(
    st.lists(st.tuples(st.sampled_from([1, 1, 1, 300]), comments), min_size=1, max_size=6),
    st.integers(120, 600),
    st.sampled_from([tokens, len, lambda word: 1 + tokens(word)]),
)
def test_cognee_cuts_a_document_between_pages_and_nowhere_else(shapes, size, count):
    """With any tokenizer. Only a name too long for any chunk is cut, and it moves no other cut."""
    from cognee.tasks.chunks import chunk_by_paragraph, chunk_by_word

    tables = [
        Table(
            "prod",
            ("a", f"t{number}"),
            (
                Column(99, "long " * length + "name", "int"),
                *(Column(n, f"c{n}", "int", doc=doc) for n, doc in enumerate(docs)),
            ),
        )
        for number, (length, docs) in enumerate(shapes)
    ]
    chunk = Budget(size, lambda text: sum(count(word) for word, _ in chunk_by_word(text)))
    sentences = import_module("cognee.tasks.chunks.chunk_by_sentence")

    found = documents([(table, Activity()) for table in tables], chunk)

    assert len({(each.topic, each.tables[0].name) for each in found}) == len(found)
    for document in found:
        *full, last = re.split(r"(?<=\.)(?=\n\n# .*\n\nQuoted text)", document.text)
        with patch.object(sentences, "get_word_size", count):
            chunks = [each["text"] for each in chunk_by_paragraph(document.text, size)]
        assert chunks[: len(full)] == full
        assert chunks[len(full) :] == [last] or last.count("\n- ") + last.count("(int)") == 1
