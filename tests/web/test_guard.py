"""Who is let in, on every route."""

from datetime import timedelta

import httpx2
import pytest
import time_machine
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from cognee_iceberg import Lakehouse, sync
from cognee_iceberg.model.times import now
from tests.support.forge import table
from tests.support.stories import run_command
from tests.support.web import command_serving, served

TOKEN = "a-long-secret"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
ROUTES = [
    *(("GET", path) for path in ("/", "/report.csv", "/static/style.css", "/nowhere", "/mcp")),
    *(("POST", path) for path in ("/mcp", "/api/v1/lineage", "/sign-in", "/sign-out")),
]
LINK = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate", "Sec-Fetch-Dest": "document"}


@pytest.fixture
def locked(home):
    with served(home, TOKEN) as client:
        yield client


def statuses(client, headers):
    return {client.request(*route, headers=headers).status_code for route in ROUTES}


def test_other_hosts_and_other_sites_are_refused_on_every_route(site, locked):
    for client in (site, locked):
        for headers, status in [
            ({"Host": "rebound.example"}, 421),
            ({"Host": "localhost.rebound.example:80"}, 421),
            ({"Origin": "https://other.example"}, 403),
            ({"Origin": "http://127.0.0.1:1"}, 403),
            ({"Origin": "null"}, 403),
            ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"}, 403),
            ({"Sec-Fetch-Site": "same-site"}, 403),
            (LINK | {"Sec-Fetch-Dest": "iframe"}, 403),
        ]:
            assert statuses(client, BEARER | headers) == {status}, headers


def test_a_link_from_another_site_opens_a_page_and_nothing_else(site):
    assert site.get("/", headers=LINK).status_code == 200
    assert site.get("/mcp", headers=LINK).status_code == 403
    assert site.post("/", headers=LINK).status_code == 403


def test_every_answer_has_a_strict_policy(site):
    for path, headers in [("/", {}), ("/nowhere", {}), ("/", {"Host": "rebound.example"})]:
        policy = site.get(path, headers=headers).headers["Content-Security-Policy"]
        assert policy.startswith("default-src 'none'") and "unsafe" not in policy
        assert "script" not in policy and "frame-ancestors 'none'" in policy


def test_pages_only_read(site, home):
    for method in ("POST", "PUT", "DELETE"):
        assert site.request(method, "/notes").status_code == 405
    assert site.get("/").status_code == 200 and not home.exists()


def test_without_the_token_only_the_form_and_its_style_are_served(locked):
    for headers in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": b"Bearer \xff"}):
        answers = {route: locked.request(*route, headers=headers).status_code for route in ROUTES}
        assert [route for route in ROUTES if answers[route] != 401] == [ROUTES[2]]
    assert locked.get("/", params={"token": TOKEN}).status_code == 401
    assert locked.get("/static/../notes").status_code == 401
    assert locked.get("/static/%2e%2e/pages.py").status_code == 404
    assert locked.get("/", headers=BEARER).status_code == 200


def test_a_session_is_not_the_token_opens_only_pages_and_ends(locked):
    cookie = locked.post("/sign-in", data={"token": TOKEN}).headers["Set-Cookie"]
    assert "HttpOnly" in cookie and "SameSite=lax" in cookie and TOKEN not in cookie
    session = {"Cookie": cookie.partition(";")[0]}
    assert locked.get("/").status_code == 200
    assert locked.post("/mcp").status_code == locked.post("/api/v1/lineage").status_code == 401
    with time_machine.travel(now() + timedelta(hours=13)):
        assert locked.get("/", headers=session).status_code == 401
    assert locked.post("/sign-out", headers=session).status_code == 303
    assert locked.get("/", headers=session).status_code == 401


def test_signing_in_leads_only_to_our_own_pages(locked):
    def onward(path):
        return locked.post("/sign-in", data={"token": TOKEN, "next": path}).headers["Location"]

    assert onward("/table?name=a:b.c%2Fd") == "/table?name=a:b.c%2Fd"
    elsewhere = "//other.example", "/\\other.example", "/\t/other.example", "https://other.example"
    assert set(map(onward, elsewhere)) == {"/"}


def test_behind_a_tls_proxy_the_cookie_is_secure(home):
    proxied = {"Host": "memory.example.com", "Origin": "https://memory.example.com"}
    with served(home, TOKEN, host="0.0.0.0") as client:
        answer = client.post("/sign-in", data={"token": TOKEN}, headers=proxied)
        assert "Secure" in answer.headers["Set-Cookie"]


def test_a_request_has_a_limit(locked):
    assert locked.post("/sign-in", content=bytes(2**16 + 1)).status_code == 413
    assert locked.post("/mcp", content=bytes(4 * 2**20 + 1), headers=BEARER).status_code == 413


def test_any_other_address_needs_a_token(home):
    refused = run_command(home, "serve", "--host", "127.0.0.2", timeout=120)
    assert (refused.returncode, "COGNEE_ICEBERG_TOKEN" in refused.stderr) == (1, True)


async def test_one_process_serves_pages_and_mcp_with_notes(forge, home):
    forge.put("shop.orders", table([("id", "long")]))
    await sync("lake", properties=forge.properties, cognee=False)
    arguments = "--home", home, "serve", "--allow-notes"
    with command_serving(*arguments, COGNEE_ICEBERG_TOKEN=TOKEN) as (_, url):
        async with httpx2.AsyncClient(headers=BEARER, timeout=60) as http:
            async with Client(streamable_http_client(f"{url}/mcp", http_client=http)) as agent:
                await agent.call_tool("add_note", {"table": "shop.orders", "note": "Ids repeat."})
            assert "Ids repeat." in (await http.get(f"{url}/notes")).text
            assert "--accept-lineage" in (await http.post(f"{url}/api/v1/lineage")).text
    assert Lakehouse().notes()[0].by_agent
