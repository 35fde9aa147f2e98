from statistics import mean

from tests.support import scores, suites
from tests.support.shared import needs_shared_data

pytestmark = needs_shared_data


def test_joins_keep_their_quality_on_public_schemas_without_keys_or_docs():
    assert mean(scores.joins(suite, blank=True)[2] for suite in suites.JOIN_SUITES) >= 0.75


def test_personal_data_keeps_its_quality_on_public_labels():
    assert scores.personal_data()["Any"][2] >= 0.85
