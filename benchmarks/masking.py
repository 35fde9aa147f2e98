"""How much masking catches, how much it spoils, and how its time grows.

python -m benchmarks.masking quality
python -m benchmarks.masking public [--data FOLDER]
python -m benchmarks.masking growth
"""

import gzip
import json
from time import process_time

from benchmarks.quality import data_parser
from cognee_iceberg.metadata.masking import mask_sql, mask_text, mask_value
from tests.support import suites
from tests.support.masking_cases import cases
from tests.support.shared import data_file

# Each makes some pattern start and not finish. An underscore stands for a space.
_ADVERSARIAL = r"""a aB3 key= key=a, token:_ password_ password_is_ password_for_a_ password="
    password=\" password={ key=[ key={"a": <key> key> <token_a="b" "token", a: a:b@ :// ://a: @
    -----BEGIN_A----- eyJ eyJabcd. sk- sk-a. Bearer_ mysql_-x_ curl_-u_ decrypt( decrypt(() /key=
    ' '' \ \' " $a$ $a /* -- ( key=' hmac(a,'b', auth=(' "value":" Cookie:a *** _ key_ ${ a. 1."""


def quality() -> None:
    """Only the mistakes of the tuning part are shown."""
    for part in ("tuning", "held_out"):
        for name in ("secrets", "ordinary"):
            every = list(cases(part, name))
            wrong = [case for case in every if not case.is_right()]
            print(f"{part}, {name}: {len(every) - len(wrong)} of {len(every)} right")
            for case in wrong if part == "tuning" else ():
                print(f"    {case.text!r}\n    {case.masked()!r}")


def public() -> None:
    """Real comments, questions and SQL. They hold no secret, so each mask is a mistake."""
    comments, questions = set(), set()
    for suite in {*suites.JOIN_SUITES, *suites.QUESTION_SUITES, suites.PERSONAL_DATA_SUITE}:
        for table in suites.tables(suite):
            comments |= {table.description, *(column.doc for column in table.columns)}
    for suite in suites.QUESTION_SUITES:
        for row in suites.rows(suite, "questions"):
            questions |= {row["question"], row.get("evidence")}
    models = set()
    for file in data_file("dbt").glob("*/manifest.json*"):
        content = gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
        for node in json.loads(content)["nodes"].values():
            models.add(
                node.get("compiled_code") or node.get("compiled_sql") or node.get("raw_code")
            )
    for name, texts, mask in (
        ("Comments", comments, mask_text),
        ("Questions and hints", questions, mask_text),
        ("SQL of dbt nodes", models, mask_sql),
    ):
        touched = sorted(text for text in texts if text and mask(text) != text)
        print(f"{name}: {len(touched)} of {len(texts - {None, ''}):,} touched")
        for text in touched:
            print(f"    {mask(text)!r}")


def growth() -> None:
    """CPU time for texts that repeat one adversarial piece."""
    sizes, worst = (10_000, 80_000), []
    for mask in (mask_text, mask_sql, lambda text: mask_value(text, text)):
        for piece in (piece.replace("_", " ") for piece in _ADVERSARIAL.split()):
            for lead in ("", "-- password: "):
                times = []
                for size in sizes:
                    start = process_time()
                    mask(lead + piece * (size // len(piece)) + "1")
                    times.append((process_time() - start) / size * 1e6)
                worst.append((times[1], times[0], mask.__name__, lead + piece))
    print(f"{len(worst)} inputs. Microseconds a character at {sizes[0]:,} and at {sizes[1]:,}:")
    steepest = max((row for row in worst if row[0] > 0.5), key=lambda row: row[0] / row[1])
    for long, short, function, piece in (*sorted(worst)[-5:], steepest):
        print(f"{short:6.2f} {long:6.2f}  {function} {piece!r}")


if __name__ == "__main__":
    benchmarks = {"quality": quality, "public": public, "growth": growth}
    parser = data_parser(__doc__)
    parser.add_argument("benchmark", choices=benchmarks)
    benchmarks[parser.parse_args().benchmark]()
