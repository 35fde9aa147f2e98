import random

import pytest
import sqlglot
from hypothesis import given
from hypothesis import strategies as st
from sqlglot import exp

from cognee_iceberg.metadata.masking import mask_properties, mask_sql, mask_text, mask_value
from tests.support.masking_cases import cases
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


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("API key: {}", "API key: ***"),
        ("Secret Access Key: {}", "Secret Access Key: ***"),
        ("**Password**: {}", "**Password**: ***"),
        ('.option("password", "{}")', '.option("password", "***")'),
        ('[["fs.s3a.secret.key", "{}"]]', '[["fs.s3a.secret.key", "***"]]'),
        (
            "<name>fs.s3a.secret.key</name> <value>{}</value>",
            "<name>fs.s3a.secret.key</name> <value>***</value>",
        ),
        ("https://maps.example/v1?key={}&q=1", "https://maps.example/v1?key=***&q=1"),
        (
            "https://acme.webhook.office.com/webhookb2/a@b/IncomingWebhook/{}/c",
            "https://acme.webhook.office.com/webhookb2/***",
        ),
        ("pulled with hf_{0}{0}{0}", "pulled with ***"),
        ("Authorization: ApiKey {}", "Authorization: ***"),
        # What version 0.1.0 made of two of these forms, and stored.
        ("Authorization: *** {}", "Authorization: *** ***"),
        ("**Password:*** {}", "**Password:*** ***"),
    ],
)
@pytest.mark.parametrize("secret", [MARK, "hunter22"])
def test_a_secret_is_masked_however_its_key_is_written(text, masked, secret):
    assert mask_text(text.format(secret)) == masked


@pytest.mark.parametrize("key", ["aes_key", "decryption.key", "hmac_key", "pii.hash.salt"])
def test_key_material_is_masked(key):
    assert mask_value(key, MARK) == mask_value(key, "sesame") == "***"


@pytest.mark.parametrize("weak", ["hunter", "123456", "ADMIN", "abc", "open_sesame", "!@#$%^"])
@pytest.mark.parametrize("key", ["password", "db.password", "client_secret", "sftp.pass", "apiKey"])
def test_a_weak_secret_is_masked_under_a_key_that_plainly_names_one(key, weak):
    assert mask_value(key, weak) == "***"
    assert mask_text(f"with {key}={weak} today") == f"with {key}=*** today"
    assert mask_text(f"{key}: {weak}") == f"{key}: ***"
    assert mask_sql(f"WHERE `{key}` = '{weak}'") == f"WHERE `{key}` = '***'"


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("max_tokens", "4096"),
        ("dq.pass_rate", "0.98"),
        ("contains_secrets", "no"),
        ("pii.visitor_cookie", "device"),
        ("owner", "user:jane2@acme.example"),
        ("owner", "user:kim99@acme.example"),
        ("comment", "Signature: the 4-byte event selector"),
    ],
)
def test_a_value_that_is_no_secret_stays_whatever_its_key(key, value):
    assert mask_value(key, value) == value
    assert mask_text(f"{key}={value}") == f"{key}={value}"


@pytest.mark.parametrize("dialect", ["", "spark", "trino"])
def test_sql_loses_its_keys_and_nothing_else(dialect):
    decrypt = "SELECT aes_decrypt(unbase64(ssn), unbase64('{}'), 'GCM') FROM hr.people"
    assert mask_sql(decrypt.format(MARK), dialect) == decrypt.format("***")
    for sql in (
        "SELECT amt FROM s.o WHERE token = 'USDC'",
        'SELECT 1 FROM a JOIN b ON "account_key" = "acct_key"',
        "SELECT 'https://x.example/?token=' || code, amt FROM s.o",
        "SELECT 1 FROM a WHERE password IN (SELECT word FROM b WHERE list = 'top1000')",
    ):
        assert mask_sql(sql, dialect) == sql


def test_the_dialect_says_what_quotes_mean():
    compared = 'SELECT 1 FROM t WHERE password = "hunter"'
    assert mask_sql(compared, "trino") == mask_sql(compared, "DremioSQL") == compared
    assert mask_sql(compared, "SparkSQL") == compared.replace("hunter", "***")
    paths = r"SELECT '\' AS a, token = b2c3, '\' AS b WHERE password = 'hunter'"
    assert mask_sql(paths, "trino") == paths.replace("hunter", "***")
    escaped = r"SELECT 'it\'s' WHERE password = 'hun\'ter'"
    assert mask_sql(escaped, "spark") == r"SELECT 'it\'s' WHERE password = '***'"


TEXTS = [*SECRET_TEXTS, *(case.text for case in cases("tuning", "secrets"))]
TEXTS += ["?token=", "password=", "it's", "C:\\", "pwd='a", "token: ", "pw=a\\", "USDC", MARK]


def random_statement(rng, dialect):
    def name():
        word = rng.choice(
            ["token", "password", "api_key", "acct_key", "secret2", "AKIA" + "A" * 16]
        )
        return exp.to_identifier(word, quoted=rng.random() < 0.5).sql(dialect)

    def comment():
        text = rng.choice(TEXTS).replace("\n", " ").replace("*", "")
        return rng.choice(["", "", f" -- {text}\n", f" /* {text} */"])

    def value(depth):
        if not depth or rng.random() < 0.3:
            literal = exp.Literal.string(rng.choice(TEXTS)).sql(dialect)
            return rng.choice([name(), f"t.{name()}", literal, literal, "123456", "X'AB12CD34'"])
        form = rng.choice(
            [
                *("({} = {})", "({} || {})", "({} IN ({}))", "aes_decrypt({}, {})"),
                *("md5(concat({}, {}))", "map({}, {})", "(SELECT {} FROM s.keys WHERE {})"),
            ]
        )
        return form.format(value(depth - 1) + comment(), value(depth - 1))

    return (
        f"SELECT {value(2)} AS {name()}{comment()} FROM s.{name()} t"
        f" JOIN {name()} ON {name()} = {value(1)} WHERE {value(2)}"
    )


@pytest.mark.parametrize("dialect", ["spark", "trino", "snowflake"])
def test_masking_leaves_a_statements_tables_and_columns_alone(dialect):
    def reads(sql):
        found = sqlglot.parse_one(sql, dialect).find_all(exp.Table, exp.Column, exp.Identifier)
        return [node.sql(comments=False) for node in found]

    rng, changed = random.Random(dialect), 0
    for _ in range(100):
        sql = random_statement(rng, dialect)
        masked = mask_sql(sql, dialect)
        assert reads(masked) == reads(sql), sql
        assert mask_sql(masked, dialect) == masked
        changed += masked != sql
    assert changed > 50


def test_masking_twice_equals_masking_once_and_only_a_mask_changes_text():
    pieces = [*"=:@'\"\\{}[]()<>/ a1;&*,\n", "://", "/*", "*/", "--", " is ", "eyJ", MARK]
    pieces += ["password", "token", "key", "value", "decrypt(", "Bearer "] * 2
    rng = random.Random(0)
    for _ in range(2000):
        text = "".join(rng.choices(pieces, k=rng.randrange(20)))
        for mask in (mask_text, mask_sql, lambda value: mask_value("token", value)):
            masked = mask(text)
            assert masked == text or "***" in masked
            assert mask(masked) == masked, text


@pytest.mark.parametrize("part", ["tuning", "held_out"])
def test_masking_keeps_its_quality_on_the_corpus(part):
    for name, floor in (("secrets", 0.95), ("ordinary", 0.97)):
        right = [case.is_right() for case in cases(part, name)]
        assert sum(right) / len(right) > floor


@pytest.mark.parametrize(
    "text",
    ["the password is {}", "Its password was {}. Ask Ann.", "db_password is {} for the loader"],
)
@pytest.mark.parametrize("word", ["sunshine", "Dragon", "monkey"])
def test_a_password_that_is_a_plain_word_is_masked_in_a_sentence(text, word):
    assert mask_text(text.format(word)) == text.format("***")


@pytest.mark.parametrize(
    "said",
    ["required", "hashed, then stored", "case-sensitive", "valid for a year", "never stored",
     "mandatory.", "reset", "eight characters long", "incorrect", "unique for each user"],
)  # fmt: skip
def test_a_sentence_about_a_password_is_untouched(said):
    assert mask_text(f"The password is {said}") == f"The password is {said}"


def test_a_passphrase_is_masked_to_the_end_of_its_line():
    assert mask_text("password: correct horse battery\r\nuser: app") == "password: ***\r\nuser: app"
