"""Vectors of two models never mix, and a hosted model is paid once for each text."""

from contextlib import contextmanager

import pytest

from cognee_iceberg import forget
from tests.support.forge import append

pytestmark = pytest.mark.cognee


@contextmanager
def hosted_embedder(llm, monkeypatch):
    """Switch Cognee to a model on loopback that has the width of the local one."""
    from cognee.infrastructure.databases.vector.create_vector_engine import _create_vector_engine
    from cognee.infrastructure.databases.vector.embeddings.config import get_embedding_config

    settings = {**llm.embedder_environment, "EMBEDDING_DIMENSIONS": 384}
    with monkeypatch.context() as patch:
        patch.setattr("tests.support.llm._DIMENSIONS", 384)
        for name, value in settings.items():
            patch.setattr(get_embedding_config(), name.lower(), value)
        _create_vector_engine.cache_clear()
        try:
            yield
        finally:
            _create_vector_engine.cache_clear()


async def test_another_model_of_the_same_width_is_refused(shop, memory, llm, monkeypatch):
    await memory.sync(shop)
    before = await memory.content()
    shop.drop("sales.buyers")

    with hosted_embedder(llm, monkeypatch):
        [reason] = (await memory.attempt(shop)).behind

    assert "another embedding model" in reason
    assert await memory.content() == before
    assert (await memory.sync(shop)).removed > 0


async def test_vectors_that_others_wrote_with_another_model_are_refused(
    shop, memory, llm, monkeypatch
):
    import cognee

    with hosted_embedder(llm, monkeypatch):
        await cognee.add("The handbook cites hr.people.badge.", memory.dataset)
        await cognee.cognify([memory.dataset])

    [reason] = (await memory.attempt(shop)).behind

    assert "another embedding model" in reason
    assert not (await memory.look()).mentions("sales.orders")


async def test_an_emptied_dataset_takes_a_new_model_which_embeds_each_text_once(
    shop, memory, llm, monkeypatch
):
    await memory.sync(shop)
    await forget("lake")

    with hosted_embedder(llm, monkeypatch):
        first = await memory.sync(shop)
        cards = [n for n in (await memory.look()).nodes if n["type"] == "TextDocument"]
        shop.put("sales.orders", append(shop.get("sales.orders")))
        second = await memory.sync(shop)

    assert first.embedded == len(cards)
    assert (second.embedded, second.written > 0) == (0, True)
    assert llm.calls == []
