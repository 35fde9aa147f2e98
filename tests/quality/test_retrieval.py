"""Floors for retrieval on seeded samples of the public suites, a little under today's scores."""

from statistics import mean

import pytest

from cognee_iceberg import attach, detach, sync
from tests.support import suites
from tests.support.cognee_env import dataset  # noqa: F401
from tests.support.retrieval import cards, context
from tests.support.scores import answered
from tests.support.shared import needs_shared_data

pytestmark = needs_shared_data


@pytest.mark.parametrize(
    ("tables", "floors"),
    [
        ("spider", {"spider": 0.91, "spider_syn": 0.81}),
        ("bird", {"bird": 0.84}),
        ("spider2", {"spider2": 0.77}),
        ("beaver_nw", {"beaver_nw": 0.42}),
    ],
)
def test_find_gives_every_table_that_a_question_needs(tables, floors):
    with suites.synced(tables) as lakehouse:
        shares = {
            suite: mean(answered(lakehouse, question) for question in suites.questions(suite, 150))
            for suite in floors
        }

    assert all(shares[suite] >= floors[suite] for suite in floors), shares


@pytest.mark.cognee
async def test_cognee_gives_an_agent_the_tables_that_it_needs(dataset, tmp_path, request):  # noqa: F811
    """BEAVER's questions each need several tables, so a few of them give a steady score."""
    lake, questions = suites.catalog("beaver_nw", tmp_path), suites.questions("beaver_nw", 15)
    assert (await sync(lake.name, properties=lake.properties, dataset=dataset)).complete

    async def share_given(search):
        given = []
        for question in questions:
            found = cards(await context(search, question["question"], dataset))
            given += [table in found for table in question["tables"]]
        return mean(given)

    graph, recall = await share_given("GRAPH_COMPLETION"), await share_given("recall()")
    request.addfinalizer(detach)
    attach()
    attached = await share_given("recall()")

    assert graph >= 0.42 and recall >= 0.31 and attached >= 0.67, (graph, recall, attached)
