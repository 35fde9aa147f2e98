"""Slow functions that always give the same result, worked out once for all of a process's tests."""

from functools import cache

import numpy as np
import pytest
from botocore.loaders import JSONFileLoader

from cognee_iceberg import embedding

_embed, _vectors = embedding.embed, {}
_load_json = cache(JSONFileLoader().load_file)


def _embed_once(texts):
    new = list(set(texts) - _vectors.keys())
    _vectors.update(zip(new, _embed(new), strict=True))
    return np.array([_vectors[text] for text in texts]) if texts else _embed(texts)


@pytest.fixture(scope="session", autouse=True)
def caches():
    with pytest.MonkeyPatch.context() as patch:
        # Every new store embeds its words, and most tests use the same few. The embedder's own
        # tests import `embed` by name, so they get the real one.
        patch.setattr(embedding, "embed", _embed_once)
        # Every boto session parses megabytes of JSON that describe the AWS services.
        patch.setattr(JSONFileLoader, "load_file", staticmethod(_load_json))
        yield
