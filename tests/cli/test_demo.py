import json

import pytest

from tests.support.stories import run_command


@pytest.mark.cognee
def test_the_demo_answers_the_headline_question_and_touches_nothing_of_the_users(home, tmp_path):
    theirs = tmp_path / "their-cognee"
    result = run_command(home, "demo", "--json", env={"SYSTEM_ROOT_DIRECTORY": str(theirs)})
    assert result.returncode == 0, result.stderr
    figures = json.loads(result.stdout)
    for fact in (
        "finance.transactions",
        "day(paid_at), bucket[4](customer_id)",
        "amt renamed to amount",
    ):
        assert fact in figures["context"] and fact in result.stderr
    assert figures["before"]["nodes"] > 0
    assert [figures["after"][part] for part in ("nodes", "edges", "vectors")] == [0, 0, 0]
    [cause] = figures["diagnosis"]["causes"]
    assert (cause["kind"], cause["path"][0]) == ("column_renamed", "bronze.orders")
    assert "marketing.audience" in [row["name"] for row in figures["audit"]]
    assert "not-a-real-key" not in result.stdout + result.stderr
    assert not home.exists() and not theirs.exists()
