"""A dbt project's graph: which nodes are tables, what they are called, and what they read."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from cognee_iceberg.jobs.dbt.artifacts import DbtManifest, DbtNode
from cognee_iceberg.jobs.secret_names import mask_tokens
from cognee_iceberg.model import Identifier, dotted
from cognee_iceberg.model.jobs import Dataset, dialect_of, holder_of

_TABLES = ("model", "seed", "snapshot", "source")

_CALL = re.compile(r"\b(ref|source)\s*\(([^()]*)\)")
_VERSION = re.compile(r""",\s*v(?:ersion)?\s*=\s*['"]?([\w.]+)['"]?""")
_QUOTED = re.compile(r"""['"]([^'"]*)['"]""")
_PART = r'"[^"]+"|`[^`]+`|[\w$-]+'
_NAME = re.compile(rf"(?:{_PART})(?:\.(?:{_PART}))*+")


class DbtProject:
    def __init__(self, manifest: DbtManifest) -> None:
        adapter = (manifest.metadata.adapter_type or "").lower()
        self.dialect = dialect_of(adapter)
        self._holder = holder_of(self.dialect)
        self.exposures = manifest.exposures or {}
        self.groups = {group.name: group for group in (manifest.groups or {}).values()}
        self.nodes = dict(manifest.nodes)
        for more in (
            *(manifest.sources, manifest.exposures, manifest.functions),
            *(manifest.metrics, manifest.semantic_models, manifest.saved_queries),
        ):
            self.nodes |= more or {}
        self.tables = {
            id: self._dataset(node)
            for id, node in self.nodes.items()
            if node.resource_type in _TABLES and node.config.materialized != "ephemeral"
        }
        self._by_name = defaultdict[str, list[str]](list)
        for id, node in self.nodes.items():
            if node.resource_type in _TABLES:
                self._by_name[node.name].append(id)
        self._tests = defaultdict[str, list[str]](list)
        for id, node in manifest.nodes.items():
            if node.resource_type == "test":
                for tested in self._tested(node):
                    self._tests[tested].append(id)

    def upstream(self, id: str) -> tuple[list[str], list[str]]:
        """The tables that a node reads, and the ephemeral models and metrics on the way to them."""
        found, waiting = set[str](), [id]
        while waiting:
            for parent in self.nodes[waiting.pop()].depends_on.nodes:
                if parent in self.nodes and parent not in found:
                    found.add(parent)
                    if parent not in self.tables:
                        waiting.append(parent)
        ordered = sorted(found)
        return [p for p in ordered if p in self.tables], [
            p for p in ordered if p not in self.tables
        ]

    def tests(self, id: str) -> Iterator[tuple[str, DbtNode]]:
        return ((test, self.nodes[test]) for test in sorted(self._tests.get(id, ())))

    def table_named(self, text: str, user: DbtNode) -> Dataset | None:
        """What `ref('orders')`, `source('shop', 'orders')` or `shop.orders` means to a node."""
        if _CALL.search(text):
            return self.tables.get(self._referred(text, user) or "")
        parts = name_parts(mask_tokens(text))
        if len(parts) == 2 and user.database:
            parts = (user.database, *parts)
        return Dataset(dotted(parts), parts, holder=self._holder) if len(parts) > 1 else None

    def _dataset(self, node: DbtNode) -> Dataset:
        names = (node.database, node.schema, node.identifier or node.alias or node.name)
        parts = tuple(mask_tokens(name.strip('"`')) for name in names if name)
        if node.database and node.database == node.schema and self.dialect == "spark":
            parts = parts[1:]
        config = node.config
        formats = (config.file_format, config.table_format, config.table_type)
        is_iceberg = config.materialized != "view" and any(
            isinstance(each, str) and each.lower() == "iceberg" for each in formats
        )
        return Dataset(dotted(parts), parts, holder="iceberg" if is_iceberg else self._holder)

    def _tested(self, test: DbtNode) -> Iterable[str]:
        """A generic test is about one node. One that is written in SQL is about all it reads."""
        parents = test.depends_on.nodes
        if test.attached_node:
            return [test.attached_node]
        if test.test_metadata and len(parents) > 1:
            model = self._referred(str(test.test_metadata.kwargs.get("model")), test)
            return [model or parents[-1]]
        return dict.fromkeys(parents)

    def _referred(self, text: str, user: DbtNode) -> str | None:
        if not (call := _CALL.search(text)):
            return None
        version = _VERSION.search(call[2])
        *scope, name = _QUOTED.findall(_VERSION.sub("", call[2])) or [""]
        found = [
            id
            for id in self._by_name.get(name, ())
            if ((node := self.nodes[id]).resource_type == "source") == (call[1] == "source")
            and scope in ([], [node.source_name or node.package_name])
            and (not version or id.endswith(f".v{version[1]}"))
        ]
        # Among versions and packages, dbt has recorded its choice as a dependency.
        chosen = [id for id in found if id in user.depends_on.nodes] or found
        return chosen[0] if len(chosen) == 1 else None


def name_parts(text: object) -> Identifier:
    """A name as SQL writes it, without its quotes. Empty for an expression, which tests allow."""
    if not (isinstance(text, str) and _NAME.fullmatch(name := text.strip())):
        return ()
    return tuple(part.strip('"`') for part in re.findall(_PART, name))


def tested_column(test: DbtNode) -> str:
    arguments = test.test_metadata.kwargs if test.test_metadata else {}
    return dotted(name_parts(arguments.get("column_name") or test.column_name))
