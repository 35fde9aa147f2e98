"""What the source needs to know of Cognee, when it is Cognee that runs it."""

import asyncio
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import dlt

from cognee_iceberg import cognee_internals as internals
from cognee_iceberg.model import fingerprint
from cognee_iceberg.render.sections import Budget


def budget(chunk_size: int | None) -> Budget:
    """One chunk of `cognify`, counted as its chunker counts.

    Runs on the thread that Cognee gives dlt, which has no event loop of its own.
    """
    embeddable = asyncio.run(internals.resolve_input_limit(internals.get_embedding_engine()))
    size = min(embeddable, chunk_size or internals.get_llm_token_ceiling() // 2)
    tokens = lru_cache(maxsize=2**16)(internals.get_word_size)

    @lru_cache(maxsize=2**12)
    def measure(text: str) -> int:
        return sum(tokens(word) for word, _ in internals.chunk_by_word(text))

    return Budget(size, measure)


@contextmanager
def carried_state(resource: str) -> Iterator[dict[str, Any]]:
    """Take over from this resource's earlier pipelines: keep their state, delete their folders.

    Each run has a pipeline of its own, so dlt would carry nothing over and clear nothing away.
    """
    pipeline = dlt.current.pipeline()
    staging = internals.get_relational_config()
    place = (staging.db_path, staging.db_host, staging.db_port, pipeline.dataset_name, resource)
    own = Path(pipeline.working_dir, f"iceberg-{fingerprint(*place)}.json")
    earlier = sorted(
        own.parent.parent.glob(f"ingest_dlt_*/{own.name}"), key=lambda file: file.stat().st_mtime
    )
    state = json.loads(earlier[-1].read_bytes()) if earlier else {}
    _save(own, state)
    for file in earlier:
        shutil.rmtree(file.parent)
    yield state
    _save(own, state)


def _save(file: Path, state: dict[str, Any]) -> None:
    draft = file.with_suffix(".draft")
    draft.write_text(json.dumps(state))
    draft.replace(file)
