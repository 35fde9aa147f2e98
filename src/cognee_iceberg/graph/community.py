"""Cognee's community adapters, which a process must register and which lag behind Cognee."""

import os
from importlib import import_module
from importlib.util import find_spec
from inspect import signature
from typing import Any

_ADAPTERS = {
    "falkor": ("cognee_community_hybrid_adapter_falkor", "FalkorDBAdapter"),
    "networkx": ("cognee_community_graph_adapter_networkx", "NetworkXAdapter"),
}


def register_adapters() -> None:
    """Those that the environment names and that are installed."""
    for setting in ("GRAPH_DATABASE_PROVIDER", "VECTOR_DB_PROVIDER"):
        package, name = _ADAPTERS.get(os.environ.get(setting, "").lower(), ("", ""))
        if package and find_spec(package):
            _accept_include_edges(getattr(import_module(f"{package}.register"), name))


def _accept_include_edges(adapter: Any) -> None:
    """Every completion search of Cognee 1.6.6 passes this argument, and fails if it is unknown."""
    original = adapter.get_filtered_graph_data

    async def filtered(self: Any, attribute_filters: Any, *, include_edges: bool = True) -> Any:
        nodes, edges = await original(self, attribute_filters)
        return nodes, edges if include_edges else []

    if "include_edges" not in signature(original).parameters:
        adapter.get_filtered_graph_data = filtered
