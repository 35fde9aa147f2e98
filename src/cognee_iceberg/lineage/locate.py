"""Which of our tables a name in a view's SQL means."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable

from cognee_iceberg.model import Identifier, Table, Value, dotted, split
from cognee_iceberg.model.surroundings import Surroundings


class Located(Value, frozen=True):
    """Every name of one view, sorted into three kinds."""

    found: dict[str, str]
    """The table that each mention means."""
    missing: tuple[str, ...]
    """Tables that would be in a namespace we hold, and are not."""
    external: tuple[str, ...]

    @property
    def tables(self) -> tuple[str, ...]:
        return tuple(sorted(set(self.found.values())))


class Locator:
    """Matches names as engines do: exactly if it can, and otherwise whatever their case."""

    def __init__(
        self, names: Collection[str], namespaces: Iterable[Identifier], surroundings: Surroundings
    ) -> None:
        self._surroundings = surroundings
        self._folded: defaultdict[str, list[str]] = defaultdict(list)
        self._namespaces = {dotted(namespace).casefold() for namespace in namespaces}
        for name in names:
            folded = name.casefold()
            self._folded[folded].append(name)
            self._namespaces.add(_namespace(folded))

    def locate(self, view: Table, mentions: Collection[str]) -> Located:
        ours = self._catalog_names(view, mentions)
        found, missing, external = {}, set(), set()
        for mention in mentions:
            parts = split(mention)
            paths = (
                [parts, parts[1:]] if len(parts) > 2 and parts[0].casefold() in ours else [parts]
            )
            readings = list(_readings(paths))
            if name := next(filter(None, map(self._find, readings)), None):
                found[mention] = name
            elif name := next(filter(self._belongs_here, readings), None):
                missing.add(name)
            else:
                external.add(dotted(paths[-1]))
        return Located(found, tuple(sorted(missing)), tuple(sorted(external)))

    def _catalog_names(self, view: Table, mentions: Collection[str]) -> set[str]:
        """What the view's engine calls this catalog, which need not be what we call it."""
        assert view.view
        ours, default = view.catalog.casefold(), (view.view.default_catalog or "").casefold()
        prefixes: Counter[str] = Counter()
        for mention in mentions:
            first, *rest = split(mention)
            if len(rest) > 1 and not self._is_local(mention):
                prefixes[first.casefold()] += bool(self._find(dotted(rest)))
        # Spark records a default catalog only when it is another than the view's own.
        by_spark = all(query.dialect.lower() == "spark" for query in view.view.queries)
        if default == ours or ours in prefixes:
            return {ours}
        if default and not by_spark:
            return {ours, default}
        prefixes.pop(default, None)
        best = max(prefixes.values(), default=0)
        leaders = {prefix for prefix, hits in prefixes.items() if hits == best}
        return leaders if len(leaders) == 1 or not best else set()

    def _is_local(self, name: str) -> bool:
        return _namespace(name.casefold()) in self._namespaces

    def _belongs_here(self, name: str) -> bool:
        if "$" in name:  # Trino reads a table's own metadata as `orders$snapshots`.
            return False
        lacking = self._surroundings.lacks(split(name))
        return self._is_local(name) if lacking is None else lacking

    def _find(self, name: str) -> str | None:
        spellings = self._folded.get(name.casefold())
        if not spellings:
            return None
        return name if name in spellings else max(spellings)


def _readings(paths: list[Identifier]) -> Iterable[str]:
    for *namespace, name in paths:
        yield dotted((*namespace, name))
        # Trino writes a nested namespace as one quoted part.
        yield dotted((*(level for part in namespace for level in part.split(".")), name))


def _namespace(name: str) -> str:
    return dotted(split(name)[:-1]) if "`" in name else name.rpartition(".")[0]
