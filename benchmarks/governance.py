"""CPU time and size of the governance report where thousands of personal columns share one hub.

    python -m benchmarks.governance 2500 10000

Half the tables have an e-mail column that a job copies into the hub. The others are views of the
hub, so each of those columns has all of them downstream.
"""

import asyncio
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time
from unittest.mock import patch

from cognee_iceberg import Lakehouse, import_sql, sync
from cognee_iceberg.home import find_store
from cognee_iceberg.render.report_files import FORMATS
from cognee_iceberg.store import Store
from cognee_iceberg.store.personal_data import follow_personal_data
from tests.support.forge import Forge, table, view

COLUMNS = [(name, "string") for name in ("email", "plan", "region", "channel", "status")]


def build(folder: Path, tables: int) -> Path:
    forge, home, half = Forge(folder / "lake"), folder / "home", range(tables // 2)
    forge.put("core.hub", table(COLUMNS))
    forge.put_all((f"raw.t{number}", table(COLUMNS)) for number in half)
    forge.put_all((f"mart.v{number}", view("SELECT * FROM core.hub", COLUMNS)) for number in half)
    with patch("cognee_iceberg.pipeline.sync.update_index", return_value=0):  # Nothing searches.
        asyncio.run(sync("lake", properties=forge.properties, cognee=False, home=home))
    (folder / "jobs").mkdir()
    for number in half:
        sql = f"INSERT INTO core.hub SELECT * FROM raw.t{number}"
        (folder / "jobs" / f"load{number}.sql").write_text(sql)
    import_sql(folder / "jobs", home=home)
    return home


def timed(work, *arguments):
    start = process_time()
    return work(*arguments), f"{process_time() - start:.2f} s"


def measure(tables: int) -> list[str]:
    with TemporaryDirectory() as folder:
        home = build(Path(folder), tables)
        with Store.open(find_store(home)) as store:
            _, following = timed(follow_personal_data, store)
        report, reporting = timed(Lakehouse(home).report)
    assert report.personal_data[-1].downstream_total == tables // 2 + 1
    files = (timed(to_text, report) for to_text in FORMATS.values())
    sizes = (f"{seconds}, {len(text.encode()) / 1e6:.1f} MB" for text, seconds in files)
    return [f"{tables:,}", following, reporting, *sizes]


if __name__ == "__main__":
    print("| Tables | Following lineage | `report` | CSV | JSON | HTML |\n" + "|---" * 6 + "|")
    for size in sys.argv[1:] or ("2500", "10000"):
        print("|", " | ".join(measure(int(size))), "|", flush=True)
