import pytest

from tests.support.loads import new_catalog


@pytest.fixture
def catalog(tmp_path):
    with new_catalog(tmp_path / "lake") as catalog:
        yield catalog
