"""A floor for diagnosis, on the generated pipelines that are quickest to write."""

import pytest

from tests.support.incidents.generate import generate
from tests.support.incidents.score import ask, is_right

pytestmark = pytest.mark.filterwarnings("ignore:Delete operation did not match")

FAULTY = (37, 1027, 2003, 2004, 3065, 3082)
"""Each has another kind of fault, and all are diagnosed today."""


def is_diagnosed(seed, folder):
    case, home = generate(seed, folder), folder / f"home-{seed}"
    home.mkdir()
    return is_right(case, ask(case, folder, home, stats=True))


@pytest.mark.parametrize("seed", [1, 7, 34])
def test_null_values_a_short_load_and_a_new_filter_are_the_first_cause(seed, tmp_path):
    assert is_diagnosed(seed, tmp_path)


def test_at_most_one_of_six_other_faults_is_missed(tmp_path):
    missed = [seed for seed in FAULTY if not is_diagnosed(seed, tmp_path)]
    assert len(missed) <= 1, missed


@pytest.mark.parametrize("seed", [42, 51])
def test_a_healthy_pipeline_gets_no_cause(seed, tmp_path):
    assert is_diagnosed(seed, tmp_path)
