"""How a query is declared. The command line and the MCP server are both made from this."""

import inspect
from collections.abc import Callable, Sequence
from types import NoneType, UnionType
from typing import Annotated, Any, NamedTuple, TypeVar, Union, get_args, get_origin

Method = TypeVar("Method", bound=Callable[..., Any])


class Parameter(NamedTuple):
    name: str
    type: Any
    """`str`, `bool`, `int`, `float` or a `Literal`. Of a union, the first."""
    help: str
    default: Any
    required: bool
    positional: bool


class QuerySpec(NamedTuple):
    method: Callable[..., Any]
    tool: str
    """Its name as an MCP tool. The command has the method's name."""
    examples: Sequence[str]
    """Arguments for the command's help."""
    if_empty: str = ""
    advice: str = ""
    """What an agent can try after an empty answer, or after sections that were cut."""
    page_size: int = 50
    """How many results an agent gets by default."""
    diagram: Callable[..., str] | None = None
    """Draws the results, given the arguments as keywords."""

    @property
    def description(self) -> str:
        return inspect.getdoc(self.method) or ""

    @property
    def parameters(self) -> list[Parameter]:
        return list(map(_parameter, list(inspect.signature(self.method).parameters.values())[1:]))


_DECLARED: list[QuerySpec] = []


def query(tool: str, *examples: str, **options: Any) -> Callable[[Method], Method]:
    """Offer a method of `Lakehouse` as a command and a tool. Its docstring describes both."""

    def register(method: Method) -> Method:
        _DECLARED.append(QuerySpec(method, tool, examples, **options))
        return method

    return register


def declared_in(group: type) -> list[QuerySpec]:
    return [query for query in _DECLARED if query.method in vars(group).values()]


def _parameter(declared: inspect.Parameter) -> Parameter:
    """A parameter's help is the text in its `Annotated` type."""
    kind, text = declared.annotation, ""
    if get_origin(kind) is Annotated:
        kind, text = get_args(kind)
    if get_origin(kind) in (Union, UnionType):
        kind = next(option for option in get_args(kind) if option is not NoneType)
    required, positional = (
        declared.default is declared.empty,
        declared.kind != declared.KEYWORD_ONLY,
    )
    return Parameter(declared.name, kind, text, declared.default, required, positional)
