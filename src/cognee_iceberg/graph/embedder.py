"""Vectors for cards, from the embedder that Cognee is configured with."""

import asyncio
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from cognee.infrastructure.databases.vector.embeddings.config import (
    get_embedding_context_config,
    resolve_embedding_defaults,
)
from cognee.infrastructure.llm.config import get_llm_context_config

from cognee_iceberg import embedding
from cognee_iceberg.errors import CogneeError
from cognee_iceberg.graph import local_model
from cognee_iceberg.graph.dataset import Dataset, Vector, collection
from cognee_iceberg.graph.elements import CARD, EmbeddingText
from cognee_iceberg.model import fingerprint

# Collections whose every vector is the embedding of the text beside it, cards aside.
_WITNESSES = ("EdgeType_relationship_name", "Entity_name", "TextSummary_text", "DocumentChunk_text")
_WITNESSES_READ = 5
_SAME_MODEL = 0.9
"""The cosine from which two vectors of one text come from the same model."""


class Embedder:
    def __init__(self, dataset: Dataset, indexed: Callable[[list[str]], Mapping[str, Any]]) -> None:
        """`indexed` gives the search index's vectors of the named tables."""
        self._dataset, self._indexed = dataset, indexed
        config = get_embedding_context_config()
        provider, self.model, width = resolve_embedding_defaults(config, get_llm_context_config())
        cache = os.environ.get("FASTEMBED_CACHE_PATH")
        self._local = (provider, self.model) == (local_model.PROVIDER, local_model.NAME) and bool(
            cache and local_model.is_in(Path(cache))
        )
        self.identity = fingerprint(provider, self.model, width, config.embedding_endpoint)
        self.embedded = 0

    async def vectors(self, cues: Iterable[EmbeddingText]) -> dict[str, Vector]:
        """By card. A text is embedded only if neither the search index nor Cognee has it."""
        wanted = {cue.card: cue for cue in cues}
        found: dict[str, Vector] = {}
        if self._local:
            cards = {cue.table: card for card, cue in wanted.items() if cue.table}
            found = {cards[name]: row.tolist() for name, row in self._indexed(list(cards)).items()}
        rest = [card for card in wanted if card not in found]
        found |= await self._dataset.stored(collection(CARD), rest)
        missing = {card: cue.text for card, cue in wanted.items() if card not in found}
        return found | dict(zip(missing, await self._embed(list(missing.values())), strict=True))

    async def refuse_to_mix(self, dataset: str) -> None:
        """Check that the vectors already there are this model's, whoever wrote them.

        Cognee compares only their width, and Cognee's default model has the width of ours.
        """
        for name in _WITNESSES:
            payloads = await self._dataset.payloads(name, _WITNESSES_READ)
            ids = [id for id, payload in payloads.items() if not _is_card(payload)]
            theirs = await self._dataset.stored(name, ids)
            ours = await self._embed_as_cognee([payloads[id]["text"] for id in theirs])
            for a, b in zip(theirs.values(), ours, strict=True):
                if np.dot(a, b) < _SAME_MODEL * np.linalg.norm(a) * np.linalg.norm(b):
                    raise CogneeError(
                        f"Dataset {dataset!r} holds vectors of another embedding model than "
                        f"{self.model}, and the two must not mix. Nothing was written. Restore the "
                        "EMBEDDING_* settings, choose another dataset, or remove this one with "
                        f"cognee.forget(dataset={dataset!r}) and sync again."
                    )

    async def _embed(self, texts: Sequence[str]) -> list[Vector]:
        if not self._local:
            return await self._embed_as_cognee(texts)
        # The same model as Cognee's engine, which would block the loop and pad every text.
        self.embedded += len(texts)
        rows: list[Vector] = (await asyncio.to_thread(embedding.embed, texts)).tolist()
        return rows

    async def _embed_as_cognee(self, texts: Sequence[str]) -> list[Vector]:
        self.embedded += len(texts)
        engine = self._dataset.vectors.embedding_engine
        size = engine.get_batch_size()
        limit = get_embedding_context_config().embedding_max_concurrent_data_points
        slots = asyncio.Semaphore(max(1, limit // size))

        async def embed(start: int) -> Any:
            async with slots:
                return await engine.embed_text(texts[start : start + size])

        batches = await asyncio.gather(*map(embed, range(0, len(texts), size)))
        return [list(vector) for batch in batches for vector in batch]


def _is_card(payload: Mapping[str, Any]) -> bool:
    title = payload.get("document_name")
    return bool(title and title.startswith("Iceberg ") and payload["text"].startswith(title))
