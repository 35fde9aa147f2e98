"""sqlglot's parsers as Python classes, also where `sqlglot[c]` has compiled them.

A compiled parser cannot be subclassed, so its work cannot be limited. Its source is installed
beside it, and a private copy is loaded from that. Other users of sqlglot keep the compiled one.
"""

import builtins
from functools import cache
from importlib.util import module_from_spec, spec_from_file_location
from inspect import isfunction
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

import sqlglot
from sqlglot.parsers.base import BaseParser


def uncompiled(parser: type[BaseParser]) -> type[BaseParser]:
    if isfunction(parser._match):
        return parser
    copy: type[BaseParser] = getattr(_from_source(parser.__module__), parser.__name__)
    return copy


@cache
def _from_source(name: str) -> ModuleType:
    path = Path(sqlglot.__file__).parents[1].joinpath(*name.split(".")).with_suffix(".py")
    spec = spec_from_file_location(name, path)
    assert spec and spec.loader
    module = module_from_spec(spec)
    vars(module)["__builtins__"] = vars(builtins) | {"__import__": _import}
    spec.loader.exec_module(module)
    return module


def _import(name: str, *arguments: Any) -> object:
    """A parser inherits from those that it imports, so they are loaded from source too."""
    if name == "sqlglot.parser" or name.startswith("sqlglot.parsers."):
        return _from_source(name)
    module = __import__(name, *arguments)
    if name == "sqlglot" and "parser" in (arguments[2] or ()):
        return SimpleNamespace(**vars(module) | {"parser": _from_source("sqlglot.parser")})
    return module
