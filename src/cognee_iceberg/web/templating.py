"""The templates, and what every one of them may use."""

import re
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader
from markupsafe import Markup
from starlette.requests import Request
from starlette.responses import HTMLResponse

from cognee_iceberg.model.names import ancestors
from cognee_iceberg.model.times import now
from cognee_iceberg.render import notes, phrases
from cognee_iceberg.render.report_files import templates
from cognee_iceberg.render.results import cells, imported
from cognee_iceberg.render.statistics import percent
from cognee_iceberg.text import clipped, duration, listed, plain, size
from cognee_iceberg.web import urls

LONGEST_TEXT, _SHORT_NAME = 4_000, 24


def render(request: Request, name: str, status: int = 200, /, **values: Any) -> HTMLResponse:
    access = request.scope["app"].state.access if "app" in request.scope else None
    shared = {
        "here": urls.Address(request),
        "signed_in": bool(access and access.has_session(request)),
    }
    return HTMLResponse(_pages().get_template(f"{name}.html").render(shared, **values), status)


@cache
def _pages() -> Environment:
    pages = templates().overlay(
        loader=PackageLoader("cognee_iceberg.web"), finalize=_as_text, auto_reload=False
    )
    pages.filters = pages.filters | {
        "ago": lambda at: f"{duration(now() - at)} ago",
        "breakable": _breakable,
        "cells": lambda result: cells(result, qualified=False)[0],
        "clipped": clipped,
        "imported": imported,
        "listed": listed,
        "note": notes.item,
        "percent": percent,
        "size": size,
    }
    pages.globals = {
        **pages.globals,
        "ancestors": ancestors,
        "phrases": phrases,
        "url": urls.url,
        "asset_url": urls.asset_url,
        "exact": urls.exact,
        "neighbour_url": urls.neighbour_url,
        "qualified": urls.qualified,
        "web_link": urls.web_link,
        "verbatim": urls.Url,
    }
    return pages


def _breakable(name: str) -> str:
    """A long name may wrap after a dot or an underscore, which browsers do not do by themselves."""
    if len(name) < _SHORT_NAME:
        return name
    return Markup("<wbr>").join(re.split(r"(?<=[._])", plain(clipped(name, LONGEST_TEXT))))


def _as_text(value: object) -> object:
    """Jinja escapes what this returns."""
    return plain(clipped(value, LONGEST_TEXT)) if type(value) is str else value
