"""The local model."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np

from cognee_iceberg.embedding import (
    DIMENSIONS,
    MODEL,
    REVISION,
    WINDOW,
    count_tokens,
    embed,
    model_file,
)


def test_like_texts_get_like_unit_vectors():
    client, customer, volcano = vectors = embed(["client", "customer", "volcano"])

    assert np.allclose(np.linalg.norm(vectors, axis=1), 1)
    assert client @ customer > client @ volcano + 0.2
    assert embed([]).shape == (0, DIMENSIONS)


def test_a_vector_does_not_depend_on_its_batch():
    assert (embed(["orders"])[0] == embed(["a much longer text " * 20, "orders", ""])[1]).all()


def test_a_long_text_is_counted_in_full_and_embedded_up_to_the_window():
    fits = "table " * (WINDOW - 2)

    assert count_tokens([fits, fits * 3]) == [WINDOW, 3 * WINDOW - 4]
    assert (embed([fits]) == embed([fits + "overflow " * 600])).all()


def failure(cache):
    """What embedding says with this cache and no network."""
    result = subprocess.run(
        [sys.executable, "-c", "from cognee_iceberg.embedding import embed; embed(['a'])"],
        env=os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(cache)},
        capture_output=True,
        text=True,
    )
    return result.stderr.splitlines()[-1]


def test_without_the_model_or_a_network_the_error_says_what_to_do(tmp_path):
    message = failure(tmp_path)

    assert message.startswith("cognee_iceberg.errors.EmbedderError")
    assert str(tmp_path) in message
    assert "HF_ENDPOINT" in message


def test_a_damaged_model_is_named(tmp_path):
    folder = tmp_path / f"models--{MODEL.replace('/', '--')}" / "snapshots" / REVISION / "onnx"
    shutil.copytree(model_file("tokenizer.json").parent, folder.parent)
    (folder / "model_quantized.onnx").write_text("cut short")

    assert f"{folder / 'model_quantized.onnx'} cannot be loaded" in failure(tmp_path)


def test_where_the_model_was_never_had_tables_are_found_by_their_words(shop, tmp_path):
    def run(*arguments):
        offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "empty")}
        command = [sys.executable, "-m", "cognee_iceberg", *arguments, "--json"]
        return subprocess.run(command, env=offline, capture_output=True, text=True)

    assert run("sync", "lake", "--uri", shop.uri, "--no-cognee").returncode == 3
    assert json.loads(run("find", "the highest salary").stdout)[0]["name"] == "hr.employees"
