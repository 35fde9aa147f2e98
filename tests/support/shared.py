"""Public test data, which is no part of the project. docs/benchmark-data.md describes it."""

import os
from pathlib import Path

import pytest

VARIABLE = "COGNEE_ICEBERG_TEST_DATA"


def data_folder() -> Path:
    beside_the_checkout = Path(__file__).resolve().parents[3] / "shared" / "data"
    return Path(os.environ.get(VARIABLE) or beside_the_checkout).resolve()


def data_file(*names: str) -> Path:
    """The first of these paths that the folder holds."""
    for name in names:
        if (path := data_folder() / name).exists():
            return path
    raise FileNotFoundError(
        f"There is no {names[0]} in {data_folder()}. Name the data folder with --data or "
        f"{VARIABLE}: docs/benchmark-data.md says how to build it."
    )


DATA = data_folder()

needs_shared_data = pytest.mark.usefixtures("shared_data")
