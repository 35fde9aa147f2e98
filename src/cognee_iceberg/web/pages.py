"""Each page asks the query API, and hands the answers to the template of its name."""

from collections.abc import Callable
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from cognee_iceberg.lakehouse import Lakehouse
from cognee_iceberg.render import description, neighbours, notes, report_filters
from cognee_iceberg.render.lineage_map import LineageMap
from cognee_iceberg.render.report import GovernanceReport
from cognee_iceberg.render.report_files import FORMATS
from cognee_iceberg.web.diagram import draw
from cognee_iceberg.web.plot import rows_per_write
from cognee_iceberg.web.templating import render
from cognee_iceberg.web.urls import Address, qualified

Values = dict[str, Any]

_ROWS, _FEW = 50, 6
_MEDIA_TYPES = {".csv": "text/csv", ".json": "application/json", ".html": "text/html"}
_LAID_OUT_BY_HAND = (
    *(description.COLUMNS, description.MIGRATIONS, description.COMMITS, description.JOINS),
    *(notes.NOTES, neighbours.BUILT_FROM, neighbours.READ_BY),
)
"""The sections that a table's page gives in full and with links, in place of their lines."""


def home(lake: Lakehouse, here: Address) -> Values:
    return {
        "catalogs": lake.status(),
        "incidents": lake.diagnose(limit=_FEW),
        "changes": lake.changes(breaking=True, limit=_FEW),
        "namespaces": lake.namespaces(limit=4 * _FEW),
    }


def search(lake: Lakehouse, here: Address) -> Values:
    question, page = (here.get("q") or "").strip(), here.pager("page", 20, most=10)
    found = lake.find(question, catalog=here.get("catalog"), limit=page.end + 1) if question else []
    return {"question": question, "found": found, "page": page, "catalogs": lake.catalogs()}


def browse(lake: Lakehouse, here: Address) -> Values:
    catalog, namespace = here.get("catalog"), here.get("namespace")
    folders, page = here.pager("namespaces", 48), here.pager("tables", _ROWS)
    tables = lake.tables(
        catalog=catalog,
        namespace=namespace,
        column=here.get("column"),
        owner=here.get("owner"),
        personal_data=bool(here.get("personal")),
        limit=page.size,
        offset=page.offset,
    )
    return {
        "namespaces": lake.namespaces(
            namespace, catalog=catalog, limit=folders.size, offset=folders.offset
        ),
        "tables": tables,
        "folders": folders,
        "page": page,
        "catalogs": lake.catalogs(),
    }


def table(lake: Lakehouse, here: Address) -> Values:
    found = lake.show(here.required("name"), columns=here.get("filter"))
    name, events = qualified(found.catalog, found.name), here.pager("timeline", 15)
    return {
        "table": found,
        "sections": [each for each in found.sections() if each.title not in _LAID_OUT_BY_HAND],
        "timeline": lake.timeline(name, limit=events.size, offset=events.offset),
        "events": events,
        "plot": rows_per_write(lake.commits(name)),
    }


def lineage(lake: Lakehouse, here: Address) -> Values:
    name, column = here.required("name"), here.get("column")
    mapped = _lineage_map(lake, here, 2)
    before, after = here.pager("upstream", 25), here.pager("downstream", 25)
    return {
        "map": mapped,
        "diagram": draw(mapped),
        "upstream": lake.lineage(name, column=column, limit=before.size, offset=before.offset),
        "downstream": lake.impact(name, column=column, limit=after.size, offset=after.offset),
        "before": before,
        "after": after,
    }


def diagnosis(lake: Lakehouse, here: Address) -> Values:
    found = lake.diagnose(here.required("name"), column=here.get("column"), since=here.get("since"))
    mapped = _lineage_map(lake, here, 1).with_diagnosis(found)
    return {"diagnosis": found, "map": mapped, "diagram": draw(mapped)}


def _lineage_map(lake: Lakehouse, here: Address, depth: int) -> LineageMap:
    return lake.lineage_map(
        here.required("name"),
        column=here.get("column"),
        depth=here.number("depth", depth, most=12),
        upstream=here.every("up"),
        downstream=here.every("down"),
    )


def incidents(lake: Lakehouse, here: Address) -> Values:
    page = here.pager("page", 20, most=500)
    found = lake.diagnose(since=here.get("since"), limit=page.end)
    return {"diagnosis": found, "page": page, "catalogs": lake.catalogs()}


def changes(lake: Lakehouse, here: Address) -> Values:
    page = here.pager("page", _ROWS)
    found = lake.changes(
        since=here.get("since"),
        namespace=here.get("namespace"),
        breaking=bool(here.get("breaking")),
        limit=page.size,
        offset=page.offset,
    )
    return {"changes": found, "page": page, "catalogs": lake.catalogs()}


def annotations(lake: Lakehouse, here: Address) -> Values:
    page = here.pager("page", _ROWS)
    found = lake.notes(limit=page.size, offset=page.offset)
    return {"notes": found, "page": page, "catalogs": lake.catalogs()}


def governance(lake: Lakehouse, here: Address) -> Values:
    whole, narrowed = _reports(lake, here)
    return {
        "report": narrowed,
        "choices": report_filters.choices(whole),
        "catalogs": lake.catalogs(),
    }


def _reports(lake: Lakehouse, here: Address) -> tuple[GovernanceReport, GovernanceReport]:
    whole = lake.report(catalog=here.get("catalog"), namespace=here.get("namespace"))
    wanted = {name: value for name in report_filters.FILTERS if (value := here.get(name))}
    return whole, report_filters.filtered(whole, wanted)


_PAGES = {
    "/": home,
    "/search": search,
    "/browse": browse,
    "/table": table,
    "/lineage": lineage,
    "/diagnosis": diagnosis,
    "/incidents": incidents,
    "/changes": changes,
    "/notes": annotations,
    "/governance": governance,
}


def page_routes(lake: Lakehouse) -> list[Route]:
    def route(path: str, page: Callable[[Lakehouse, Address], Values]) -> Route:
        def respond(request: Request) -> Response:
            return render(request, page.__name__, **page(lake, Address(request)))

        return Route(path, respond)

    def download(request: Request) -> Response:
        if (suffix := f".{request.path_params['format']}") not in FORMATS:
            raise HTTPException(404)
        _, report = _reports(lake, Address(request))
        saved = {"Content-Disposition": f'attachment; filename="governance-report{suffix}"'}
        return Response(FORMATS[suffix](report), headers=saved, media_type=_MEDIA_TYPES[suffix])

    return [*(route(*each) for each in _PAGES.items()), Route("/report.{format}", download)]
