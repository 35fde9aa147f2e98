"""A seeded catalog to time things on: by default 20 documented columns and 3 commits a table.

No two tables share a name or a set of columns, but they share about 300 words. A sync embeds each
distinct word once, so `own_words` gives every table one more that no other has.
"""

import random
from collections.abc import Iterator
from pathlib import Path
from string import ascii_lowercase

from tests.support import forge

TABLES_PER_NAMESPACE = 50

_AREAS = "sales finance marketing logistics support product risk people web billing"
THINGS = """account address agent asset batch booking branch budget campaign carrier cart channel
claim contract coupon customer delivery device employee invoice item lead ledger licence loan
merchant message order partner payment plan policy product quote refund region route session
shipment store subscription supplier ticket vendor visit warehouse"""
_GRAINS = "daily history events summary staging archive snapshot metrics audit details"
QUALITIES = "gross net first last expected actual total average billing shipping primary approved"
MEASURES = {
    "amount": "decimal(12, 2)",
    "count": "int",
    "status": "string",
    "code": "string",
    "date": "date",
    "rate": "double",
    "note": "string",
    "flag": "boolean",
    "time": "timestamptz",
    "score": "float",
}


def tables(
    count: int, width: int = 20, commits: int = 3, own_words: bool = False
) -> Iterator[tuple[str, dict]]:
    areas, things, grains, qualities = map(str.split, (_AREAS, THINGS, _GRAINS, QUALITIES))
    for number in range(count):
        rng = random.Random(number)
        group, place = divmod(number, TABLES_PER_NAMESPACE)
        area = areas[group % len(areas)]
        thing, grain = things[place % len(things)], rng.choice(grains)
        # Half of the tables are plainly named after their thing, so that others refer to them.
        name = f"{thing}s" if place < len(things) // 2 else f"{thing}_{grain}_{number}"
        columns = {
            f"{thing}_id": ("long", f"Key of the {thing}"),
            "created_at": ("timestamptz", "When the row was written"),
        }
        for other in rng.sample(things, 2):
            columns.setdefault(f"{other}_id", ("long", f"The {other} it belongs to"))
        while len(columns) < width:
            quality, about = rng.choice(qualities), rng.choice(things)
            measure, kind = rng.choice(list(MEASURES.items()))
            columns[f"{quality}_{about}_{measure}"] = (
                kind,
                f"The {quality} {measure} of the {about}",
            )
        own_word = " " + "".join(rng.choices(ascii_lowercase, k=7)) if own_words else ""
        yield (
            f"{area}_{group}.{name}",
            forge.table(
                [(column, *about) for column, about in columns.items()],
                keys=[f"{thing}_id"],
                partition=[("created_at", "day")],
                properties={
                    "owner": f"{area}-team",
                    "comment": f"{grain.title()} of each {thing} in {area}{own_word}",
                },
                commits=commits,
                seed=number,
            ),
        )


def catalog(folder: Path, count: int, **shape: int) -> forge.Forge:
    lake = forge.Forge(folder)
    lake.put_all(tables(count, **shape))
    for group in range(-(-count // TABLES_PER_NAMESPACE)):
        lake.describe_namespace(f"{_AREAS.split()[group % 10]}_{group}")
    return lake
