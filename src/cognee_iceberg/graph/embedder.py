"""Vectors for cards, from the embedder that Cognee is configured with."""

import asyncio
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cognee_iceberg import cognee_internals as internals
from cognee_iceberg.errors import CogneeError
from cognee_iceberg.graph import local_model
from cognee_iceberg.graph.dataset import CogneeDataset, Vector, is_ours
from cognee_iceberg.graph.elements import CARD, EmbeddingText, collection
from cognee_iceberg.model import fingerprint
from cognee_iceberg.search.vectors import text_vectors

# Collections whose every vector is the embedding of the text beside it, cards aside.
_SAMPLED = ("EdgeType_relationship_name", "Entity_name", "TextSummary_text", "DocumentChunk_text")
_SAMPLES = 5
_TEXTS_IN_FLIGHT = 150
_SAME_MODEL = 0.9
"""The cosine from which two vectors of one text come from the same model."""


class Embedder:
    def __init__(
        self, dataset: CogneeDataset, indexed: Callable[[list[str]], Mapping[str, Any]]
    ) -> None:
        """`indexed` gives the search index's vectors of the named tables."""
        self._dataset, self._indexed = dataset, indexed
        engine = internals.get_embedding_engine()
        self.model, cache = engine.model, os.environ.get("FASTEMBED_CACHE_PATH")
        kind, endpoint = type(engine).__name__, getattr(engine, "endpoint", None)
        in_process = (
            kind.lower().startswith(local_model.PROVIDER) and self.model == local_model.NAME
        )
        self._local = bool(in_process and cache and local_model.is_in(Path(cache)))
        self.identity = fingerprint(kind, self.model, engine.get_vector_size(), endpoint)
        self.embedded = 0

    async def vectors(self, texts: Iterable[EmbeddingText]) -> dict[str, Vector]:
        """By card. A text is embedded only if neither the search index nor Cognee has it."""
        wanted = {each.card: each for each in texts}
        found: dict[str, Vector] = {}
        if not self._dataset.takes_vectors:
            self.embedded += len(wanted)
            return found
        if self._local:
            cards = {each.table: card for card, each in wanted.items() if each.table}
            found = {cards[name]: row.tolist() for name, row in self._indexed(list(cards)).items()}
        rest = [card for card in wanted if card not in found]
        found |= await self._dataset.stored(collection(CARD), rest)
        missing = {card: each.text for card, each in wanted.items() if card not in found}
        return found | dict(zip(missing, await self._embed(list(missing.values())), strict=True))

    async def refuse_to_mix(self, dataset: str, *, replaces: bool) -> None:
        """Check that the vectors already there are this model's, whoever wrote them.

        Cognee compares only their width, and Cognee's default model has the width of ours. Where
        vectors cannot be read back, all that is known is whether this embedder `replaces` another.
        """
        if await self._differs() if self._dataset.takes_vectors else replaces:
            raise CogneeError(
                f"Dataset {dataset!r} holds vectors of another embedding model than "
                f"{self.model}, and the two must not mix. Nothing was written. Restore the "
                "EMBEDDING_* settings, choose another dataset, or remove this one with "
                f"cognee.forget(dataset={dataset!r}) and sync again."
            )

    async def _differs(self) -> bool:
        for name in _SAMPLED:
            payloads = await self._dataset.payloads(name, _SAMPLES)
            ids = [id for id, payload in payloads.items() if not is_ours(payload)]
            theirs = await self._dataset.stored(name, ids)
            ours = await self._embed_as_cognee([payloads[id]["text"] for id in theirs])
            for a, b in zip(theirs.values(), ours, strict=True):
                if np.dot(a, b) < _SAME_MODEL * np.linalg.norm(a) * np.linalg.norm(b):
                    return True
        return False

    async def _embed(self, texts: Sequence[str]) -> list[Vector]:
        if not self._local:
            return await self._embed_as_cognee(texts)
        self.embedded += len(texts)
        rows: list[Vector] = (await asyncio.to_thread(text_vectors, texts)).tolist()
        return rows

    async def _embed_as_cognee(self, texts: Sequence[str]) -> list[Vector]:
        self.embedded += len(texts)
        engine = self._dataset.vectors.embedding_engine
        size = engine.get_batch_size()
        slots = asyncio.Semaphore(max(1, _TEXTS_IN_FLIGHT // size))

        async def embed(start: int) -> Any:
            async with slots:
                return await engine.embed_text(texts[start : start + size])

        batches = await asyncio.gather(*map(embed, range(0, len(texts), size)))
        return [list(vector) for batch in batches for vector in batch]
