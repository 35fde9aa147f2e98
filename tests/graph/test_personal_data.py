"""Flags from lineage, in Cognee."""

import pytest

from cognee_iceberg import import_sql, sync
from tests.support.forge import Forge, table, view

pytestmark = pytest.mark.cognee


async def test_a_flag_follows_its_origin_and_names_no_other_catalog(forge, memory, tmp_path):
    vault = Forge(tmp_path / "vault", "vault")
    vault.put("hr.staff", table([("email", "string")]))
    await sync("vault", properties=vault.properties, cognee=False)
    (tmp_path / "load.sql").write_text("INSERT INTO mart.t SELECT md5(email) FROM hr.staff")
    import_sql(tmp_path / "load.sql")
    forge.put_all([("crm.users", table([("ssn", "string")])), ("mart.t", table([("x", "string")]))])
    forge.put("mart.v", view("SELECT ssn AS ref_no FROM crm.users", [("ref_no", "string")]))
    await memory.sync(forge)

    flags = (await memory.look()).named("IcebergPersonalData")
    assert "copied from crm.users.ssn" in str(flags["mart.v.ref_no: government_id"])
    assert flags["mart.t.x: email"]["pseudonymised"]
    assert "staff" not in str(await memory.content())

    forge.put("crm.users", table([("ssn", "string")], properties={"pii": "false"}))
    await memory.sync(forge)
    assert list((await memory.look()).named("IcebergPersonalData")) == ["mart.t.x: email"]
