"""The local embedder: all-MiniLM-L6-v2 in 8 bits, downloaded once and then used offline.

Importing this module is free. numpy, the tokenizer and the model load at first use.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from cognee_iceberg.errors import EmbedderError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray
    from onnxruntime import InferenceSession
    from tokenizers import Tokenizer

    Vectors = NDArray[np.float32]

MODEL = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
"""Pinned, so that every host that shares a store computes the same vectors."""
DIMENSIONS = 384
WINDOW = 256
"""The tokens of a text that the model reads, its two markers included."""

_MAX_THREADS = 8
# All that fastembed needs. It shares the cache, and takes a folder with the weights for complete.
_FILES = (
    "config.json",
    "special_tokens_map.json",
    "tokenizer_config.json",
    "tokenizer.json",
    "onnx/model_quantized.onnx",
)


def embed(texts: Sequence[str]) -> Vectors:
    """One unit vector per text. Safe to call from several threads.

    The model scales its 8-bit activations to the whole batch, so a text in a batch would get a
    vector that depends on its neighbours. Each runs alone, which on a CPU is no slower.
    """
    import numpy as np

    vectors = np.empty((len(texts), DIMENSIONS), np.float32)
    if not texts:
        return vectors
    session, tokenizer = _session(), _tokenizer()

    def fill(row: int) -> None:
        *tokens, end = tokenizer.encode(texts[row]).ids
        ids = np.array([[*tokens[: WINDOW - 1], end]], np.int64)
        inputs = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        pooled = session.run(None, inputs)[0][0].sum(axis=0)
        vectors[row] = pooled / np.linalg.norm(pooled)

    if len(texts) == 1:
        fill(0)
    else:
        with ThreadPoolExecutor(min(os.cpu_count() or 1, _MAX_THREADS)) as pool:
            list(pool.map(fill, range(len(texts))))
    return vectors


def count_tokens(texts: Sequence[str]) -> list[int]:
    """Each text's full length, markers included. Up to `WINDOW`, all of it is embedded."""
    tokenizer = _tokenizer()
    return [len(tokenizer.encode(text)) for text in texts]


@cache
def _tokenizer() -> Tokenizer:
    from tokenizers import Tokenizer

    path = model_file("tokenizer.json")
    try:
        tokenizer = Tokenizer.from_file(str(path))
    except Exception as error:  # tokenizers raises nothing more specific.
        raise _damaged(path, error) from error
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


@cache
def _session() -> InferenceSession:
    # Official builds report to Microsoft from the moment they are imported.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    # Runs stay on the calling thread: the runtime's own pool spins while idle.
    options.intra_op_num_threads = 1
    path = model_file("onnx/model_quantized.onnx")
    try:
        return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # The runtime's errors share no base class.
        raise _damaged(path, error) from error


def model_file(file: str) -> Path:
    """A file of the model. The hub's client is slow to import, so a cached one is found by path."""
    from huggingface_hub.constants import HF_HUB_CACHE

    folder = Path(HF_HUB_CACHE, f"models--{MODEL.replace('/', '--')}", "snapshots", REVISION)
    if all((folder / each).is_file() for each in _FILES):
        return folder / file

    from huggingface_hub import hf_hub_download

    try:
        for each in _FILES:
            hf_hub_download(MODEL, each, revision=REVISION, token=False)
        return folder / file
    except (OSError, ValueError) as error:
        raise EmbedderError(
            f"The embedding model {MODEL} (23 MB) is not in {HF_HUB_CACHE} and could not be "
            f"downloaded ({type(error).__name__}). Check the connection to Hugging Face, set "
            "HF_ENDPOINT to a mirror, or copy that folder from a machine that has the model."
        ) from error


def _damaged(path: Path, error: Exception) -> EmbedderError:
    return EmbedderError(
        f"The embedding model's file {path.resolve()} cannot be loaded ({error}). "
        "Delete it, and it will be downloaded again."
    )
