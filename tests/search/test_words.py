"""Splitting names and prose into words."""

import subprocess
import sys
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cognee_iceberg.words import phrase, singular_words, term, words


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("orderLineIDs", "order line ids"),
        ("HTTPStatus2xx", "http status 2 xx"),
        ("ORDER_ITEMS", "order items"),
        ("userIDsSeen", "user ids seen"),
        ("ÄnderungsDatum Straße", "anderungs datum strasse"),
        ("датаЗаказа", "дата заказа"),
        ("고객ID 주문번호", "고객 id 주문 문번 번호"),
        ("ग्राहक_नाम", "ग्राहक नाम"),
    ],
)
def test_a_name_splits_where_a_reader_would(text, expected):
    assert words(text) == expected.split()


def test_rules_see_the_same_words_in_the_singular():
    assert singular_words("CustomerIDs") == singular_words("customer-id") == ("customer", "id")
    assert singular_words("PrénomsÉlèves") == ("prenom", "eleve")


def test_the_stemmer_is_not_imported_until_a_word_is_stemmed():
    code = (
        "import sys; from cognee_iceberg.words import singular_words; singular_words('a_b');"
        "sys.exit('py_rust_stemmers' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_forms_of_a_word_meet():
    assert term("categories") == term("category")
    assert term(*words("Größe")) == term("groesse")


@given(st.lists(st.from_regex("[a-z]{2,8}", fullmatch=True), min_size=1, max_size=4))
def test_every_naming_style_gives_the_same_words(parts):
    styles = ["_".join(parts), "-".join(parts).upper(), "".join(map(str.title, parts))]

    assert [words(name) for name in styles] == [parts] * 3
    assert phrase(parts) == phrase(words("".join(parts)))


@given(st.text())
def test_any_text_gives_terms_that_can_be_stored_between_spaces(text):
    terms = [term(word) for word in words(text)]

    assert " ".join(terms).split() == terms
    assert words(unicodedata.normalize("NFD", text)) == words(text)
