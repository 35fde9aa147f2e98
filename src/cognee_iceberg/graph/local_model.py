"""The local embedder's files, laid out so that a stock Cognee loads them with no extra code.

Cognee embeds through fastembed, which knows all-MiniLM-L6-v2 under one name and looks for it in
one folder of its cache. A private cache that holds our 8-bit copy there gives every client of the
embedded Cognee the very model that wrote its vectors, and needs no second download.
"""

import json
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from cognee_iceberg import embedding

PROVIDER = "fastembed"
NAME = "sentence-transformers/all-MiniLM-L6-v2"

_REPOSITORY = "models--Qdrant--all-MiniLM-L6-v2-onnx"
_FILES = {"model.onnx": "onnx/model_quantized.onnx", "tokenizer.json": "tokenizer.json"}
_CONFIGS = {
    "config.json": {},
    "special_tokens_map.json": {},
    "tokenizer_config.json": {"model_max_length": embedding.WINDOW, "pad_token": "[PAD]"},
}


def is_in(cache: Path) -> bool:
    """Whether fastembed, given this cache, would load our files."""
    return (cache / _REPOSITORY / "snapshots" / embedding.REVISION).is_dir()


def lay_out(cache: Path) -> None:
    """Download the model unless it is on this machine, and copy it into a fastembed cache."""
    sources = {name: embedding.model_file(file) for name, file in _FILES.items()}
    if is_in(cache):
        return
    repository = cache / _REPOSITORY
    for folder in ("refs", "snapshots"):
        (repository / folder).mkdir(parents=True, exist_ok=True)
    (repository / "refs" / "main").write_text(embedding.REVISION)
    with TemporaryDirectory(dir=cache) as scratch:
        draft = Path(scratch, "snapshot")
        draft.mkdir()
        for name, source in sources.items():
            shutil.copyfile(source, draft / name)
        for name, config in _CONFIGS.items():
            (draft / name).write_text(json.dumps(config))
        try:
            draft.rename(repository / "snapshots" / embedding.REVISION)
        except OSError:
            if not is_in(cache):  # Otherwise a sync of another catalog was quicker.
                raise
