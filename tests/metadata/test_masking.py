import pytest
from hypothesis import given
from hypothesis import strategies as st

from cognee_iceberg.metadata.masking import mask_properties, mask_sql, mask_text
from tests.support.secrets import HARMLESS, MARK, SECRET_KEYS, SECRET_TEXTS


@pytest.mark.parametrize("key", SECRET_KEYS)
def test_a_secret_is_masked_by_its_key_in_any_letter_case(key):
    for spelling in (key, key.upper(), key.replace("-", "_")):
        assert mask_properties({spelling: MARK}) == {spelling: "***"}


@pytest.mark.parametrize("text", SECRET_TEXTS)
def test_a_secret_inside_text_is_masked(text):
    masked = mask_text(text)
    assert MARK not in masked
    assert mask_text(masked) == masked
    assert MARK not in mask_sql(f"SELECT 1 /* {text} */")


def test_what_surrounds_a_secret_stays_readable():
    assert (
        mask_text("jdbc:mysql://etl:s3cr3t@db/app?password=s3cr3t&ssl=true")
        == "jdbc:mysql://etl:***@db/app?password=***&ssl=true"
    )
    assert mask_text("written by AKIAIOSFODNN7EXAMPLE nightly") == "written by *** nightly"


def test_harmless_properties_stay_readable():
    assert mask_properties(HARMLESS) == HARMLESS


@pytest.mark.parametrize(
    "comment",
    [
        "Token: identifies the session",
        "Basic information about a customer",
        "Hash of the password; never the password",
        "Status: 1 = open, 2 = closed",
        "Ask owner:data@example.com at 10:30",
    ],
)
def test_ordinary_comments_are_untouched(comment):
    assert mask_text(comment) == comment


def test_sql_keeps_its_columns_and_loses_its_literals():
    join = 'SELECT 1 FROM a JOIN b ON a.token = b.token AND "a"."secret" = "b"."secret"'
    assert mask_sql(join) == join
    assert mask_sql(f"{join} WHERE api_key = '{MARK}'") == f"{join} WHERE api_key = '***'"
    assert (
        mask_sql(f"SELECT aes_decrypt(unhex(c), '{MARK}')") == "SELECT aes_decrypt(unhex(c), '***')"
    )
    assert mask_sql(f"SELECT 'u://a:{MARK}@h' AS url") == "SELECT 'u://a:***@h' AS url"


@given(
    st.sampled_from(SECRET_TEXTS),
    st.text(st.characters(categories=["L", "N", "Zs"]), max_size=30),
    st.sampled_from([" ", "\n", "\r\n", "; ", " ("]),
)
def test_a_secret_is_masked_wherever_it_stands_in_a_comment(secret, words, gap):
    assert MARK not in mask_text(f"{words}{gap}{secret}{gap}{words}")


@given(
    st.lists(st.sampled_from([*"=:@'\"\\{}[]/ a1;&", "://", "password", "token", "eyJ"])).map(
        "".join
    )
)
def test_any_text_can_be_masked_and_text_without_a_mask_is_unchanged(text):
    for masked in (mask_text(text), mask_sql(text)):
        assert masked == text or "***" in masked
