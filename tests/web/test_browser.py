"""Real Chromium, with one browser for all."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from playwright.sync_api import expect

from cognee_iceberg import Lakehouse
from cognee_iceberg.pipeline.import_openlineage import import_events
from tests.support.events import dataset, event
from tests.support.forge import Forge, table, view
from tests.support.stories import remember
from tests.support.web import command_serving, served

TOKEN = "a-long-secret"
MARKUP = "\"'></title></text></svg><img id=planted src=x onerror=alert(1)><script>alert(1)</script>"
NAME = f"shop.{MARKUP}"


@pytest.fixture(scope="module")
def demo():
    with command_serving("demo", "--serve") as (_, url):
        yield url


@pytest.fixture
def hostile(tmp_path, home):
    def build():
        forge = Forge(tmp_path / "lake")
        about = {"comment": MARKUP, "owner": MARKUP, MARKUP: MARKUP}
        columns = [("email", "string", MARKUP), (MARKUP, "long")]
        forge.put(("shop", MARKUP), table(columns, properties=about, commits=2))
        sql = f"SELECT email FROM shop.`{MARKUP}`"
        forge.put("shop.copy", view(sql, [("email", "string")]))
        forge.put("shop.sink", table([("id", "long")]))
        forge.describe_namespace("shop", comment=MARKUP)
        remember(forge)
        Lakehouse().annotate(NAME, note=MARKUP, author=MARKUP[:60])
        failure = {"errorMessage": {"message": MARKUP}}
        topic, written = dataset(MARKUP, "kafka://broker:9092"), ["lake.shop.sink"]
        import_events(
            [
                event(1, [topic], written, job=MARKUP),
                event(10**6, [topic], written, job=MARKUP, kind="FAIL", **failure),
            ]
        )

    with ThreadPoolExecutor() as pool:  # A sync needs an event loop, and Playwright has this one.
        pool.submit(build).result()
    with served(home) as client:
        yield str(client.base_url)


@contextmanager
def watched(browser, url, **options):
    """A page that must log no error, open no dialog and ask no other host for anything."""
    with browser.new_context(base_url=url, **options) as context:
        page, trouble, requests = context.new_page(), [], []
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: requests.append(request.url))
        yield page
    assert trouble == []
    assert requests and [each for each in requests if not each.startswith(f"{url}/")] == []


def test_from_a_search_to_a_table_to_its_lineage_to_the_cause(browser, demo):
    with watched(browser, demo) as page:
        page.goto("/")
        page.get_by_role("searchbox").fill("revenue of each shop")
        page.keyboard.press("Enter")
        page.get_by_role("link", name="gold.revenue", exact=True).click()
        expect(page.locator("#columns tr", has_text="revenue")).to_contain_text("20%")
        expect(page.locator(".plot .flagged")).to_have_count(1)

        page.locator("#columns").get_by_role("link", name="revenue").click()
        expect(page.locator(".box .columns")).to_have_text(["amount_usd", "amount", "revenue"])
        page.get_by_label("Steps drawn").select_option("1")
        page.get_by_role("button", name="Apply").click()
        expect(page.locator(".box")).to_have_count(2)
        page.locator(".more").click()
        expect(page.locator(".box")).to_have_count(3)

        page.get_by_role("link", name="Diagnosis").click()
        expect(page.locator(".flow.on-path")).to_have_count(2)
        expect(page.locator(".more")).to_have_count(0)
        expect(page.locator(".box", has_text="top_orders")).to_be_visible()
        page.locator(".box.cause", has_text="bronze").click()
        expect(page.locator(":target")).to_contain_text("column amount renamed to amount_usd")


def test_every_page_fits_a_phone_and_is_dark_when_asked(browser, demo):
    phone = {"viewport": {"width": 360, "height": 700}, "color_scheme": "dark"}
    about = (f"/{page}?name=gold.revenue" for page in ("table", "lineage", "diagnosis"))
    listings = "/", "/search?q=orders", "/browse", "/incidents", "/changes", "/notes", "/governance"
    with watched(browser, demo, **phone) as page:
        for path in (*listings, *about):
            page.goto(path)
            assert page.evaluate("document.documentElement.scrollWidth") == 360, path
        expect(page.locator("body")).to_have_css("background-color", "rgb(17, 21, 27)")


def test_the_keyboard_reaches_the_graph_and_shows_where_it_is(browser, demo):
    with watched(browser, demo) as page:
        page.goto("/lineage?name=gold.revenue")
        page.keyboard.press("Tab")
        expect(page.get_by_text("Skip to content")).to_be_in_viewport()
        page.locator(".canvas").focus()
        page.keyboard.press("Tab")
        expect(page.locator(".box:focus")).to_have_css("outline-style", "solid")
        page.keyboard.press("Enter")
        expect(page.locator("h1")).to_have_text("bronze.orders")


def test_the_report_downloads_as_it_is_filtered(browser, demo):
    with watched(browser, demo) as page:
        page.goto("/governance")
        page.get_by_label("Category").select_option("email")
        page.get_by_role("button", name="Apply").click()
        expect(page.locator("#personal tbody tr")).to_have_count(2)
        with page.expect_download() as saved:
            page.get_by_role("link", name="CSV").click()
        rows = saved.value.path().read_text().splitlines()
        columns = [row.split(",")[3] for row in rows if row.startswith("personal_data")]
        assert columns == ["email", "recipient"]


def test_hostile_names_comments_and_notes_stay_text(browser, hostile):
    with watched(browser, hostile) as page:

        def check():
            expect(page.locator("main")).to_contain_text(MARKUP)
            assert page.locator("#planted, script").count() == 0

        for path in ("/", "/search?q=email", "/changes", "/notes", "/governance", "/incidents"):
            page.goto(path)
            check()
        page.goto("/table?name=shop.copy")
        check()
        page.goto("/browse")
        page.get_by_role("link", name=NAME).click()
        expect(page.locator("h1")).to_have_text(NAME)
        expect(page.locator("#notes p")).to_have_text(MARKUP)
        check()
        for tab in ("Diagnosis", "Lineage"):
            page.get_by_role("link", name=tab).click()
            expect(page.locator(".box")).to_have_count(2)
            check()
        page.goto("/diagnosis?name=shop.sink")
        expect(page.locator(".box.cause")).to_contain_text("failed run")
        check()
        page.locator(".box.outside").click()
        expect(page.locator("h1")).to_contain_text("kafka://broker:9092")


@contextmanager
def another_site(html):
    class Ticket(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(html.encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Ticket) as server:
        Thread(target=server.serve_forever, args=(0.05,)).start()
        try:
            yield f"http://localhost:{server.server_port}"
        finally:
            server.shutdown()


def test_a_link_in_a_ticket_opens_after_one_sign_in_but_the_ticket_can_load_nothing(browser, home):
    with served(home, TOKEN) as client, browser.new_context() as context:
        link = f"{client.base_url}/changes?since=7d"
        ticket = f'<a href="{link}">see</a><iframe src="{link}&framed"></iframe>'
        page, urls = context.new_page(), []
        page.on("request", lambda request: urls.append(request.url))
        with another_site(ticket) as elsewhere:
            page.goto(elsewhere)
            page.get_by_text("see").click()
            page.get_by_label("Token").fill("wrong")
            page.keyboard.press("Enter")
            expect(page.get_by_role("alert")).to_have_text("That is not the token.")
            page.get_by_label("Token").fill(TOKEN)
            page.keyboard.press("Enter")
            expect(page).to_have_url(link)
            assert page.evaluate("document.cookie") == ""

            page.goto(elsewhere)
            expect(page.frame_locator("iframe").locator("h1", has_text="Changes")).to_have_count(0)
            page.get_by_text("see").click()
            expect(page.locator("h1")).to_contain_text("Changes")
        page.get_by_role("button", name="Sign out").click()
        expect(page.locator("h1")).to_have_text("Sign in")
        assert not any(TOKEN in url for url in urls)
