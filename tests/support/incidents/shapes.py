"""The tables of a pipeline, and the SQL between them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from random import Random

SHAPES = ("chain", "star", "fan_in", "diamond")
EVENT_COLUMNS = ("id", "customer_id", "amount", "quantity", "status", "note", "day", "batch")
CUSTOMER_COLUMNS = ("customer_id", "region", "segment")

_REFERENCE = re.compile(r"\b([ab])\.(\w+)")


@dataclass(eq=False)
class Node:
    """A table or view. One with no inputs is a source."""

    name: str
    mode: str
    """`append`, `overwrite` or `view`."""
    columns: dict[str, str]
    """Each with its expression, in which the inputs are `a` and `b`."""
    inputs: dict[str, "Node"] = field(default_factory=dict)
    join: str = ""
    """Empty for a union of two inputs."""
    where: list[str] = field(default_factory=list)
    group_by: list[str] = field(default_factory=list)
    read_as: dict[str, str] = field(default_factory=dict)
    """The names that its SQL has for inputs that were renamed since."""

    def sql(self, batch: object = "${batch}") -> str:
        names = {key: self.read_as.get(key, node.name) for key, node in self.inputs.items()}
        where = [*self.where, *[f"a.batch = {batch}"] * (self.mode == "append")]
        select = ", ".join(f"{value} AS {name}" for name, value in self.columns.items())
        rest = f" WHERE {' AND '.join(where)}" if where else ""
        rest += f" GROUP BY {', '.join(self.group_by)}" if self.group_by else ""
        if self.join:
            return f"SELECT {select} FROM {names['a']} a {self.join.format(names['b'])}{rest}"
        return " UNION ALL ".join(f"SELECT {select} FROM {name} a{rest}" for name in names.values())

    def reads(self, text: str) -> Iterator[tuple["Node", str]]:
        """The columns that a piece of its SQL reads."""
        for key, column in _REFERENCE.findall(text):
            for node in [self.inputs[key]] if self.join else self.inputs.values():
                yield node, column

    def rewrite(self, key: str, column: str, new: str) -> None:
        def edited(text: str) -> str:
            return re.sub(rf"\b{key}\.{column}\b", new, text)

        self.columns = {name: edited(value) for name, value in self.columns.items()}
        self.join, self.where = edited(self.join), list(map(edited, self.where))

    def upstream(self) -> list["Node"]:
        found = (each for node in self.inputs.values() for each in (*node.upstream(), node))
        return list(dict.fromkeys(found))


@dataclass
class Shape:
    nodes: list[Node]
    """Each after its inputs."""
    source: Node
    customers: Node | None
    """The dimension, if the target is joined to one."""
    aside: Node
    """A table that does not feed the target."""
    target: Node
    measure: str
    """The target's column that comes from `amount`."""

    def readers(self, node: Node) -> list[tuple[str, Node]]:
        return [(k, each) for each in self.nodes for k, read in each.inputs.items() if read is node]


def draw(random: Random, kind: str, *, with_view: bool = False) -> Shape:
    """With `with_view`, the first step is a view. Otherwise it is a table."""
    nodes: list[Node] = []

    def source(name: str, mode: str, columns: tuple[str, ...]) -> Node:
        nodes.append(Node(name, mode, dict.fromkeys(columns, "")))
        return nodes[-1]

    def step(
        name: str, inputs: list[Node], changed: dict[str, str], mode: str = "", **rest
    ) -> Node:
        mode = mode or random.choice(("append", "append", "overwrite", "view"))
        kept = {c: f"a.{c}" for c in inputs[0].columns if c != "note"}
        keyed = dict(zip("ab", inputs, strict=False))
        nodes.append(Node(name, mode, kept | changed, keyed, **rest))
        return nodes[-1]

    orders = source("raw.orders", random.choice(("append",) * 3 + ("overwrite",)), EVENT_COLUMNS)
    first = "view" if with_view else random.choice(("append", "append", "overwrite"))
    cleaned = {"amount": "round(a.amount, 2)"}
    last = staged = step("staging.orders", [orders], cleaned, first, where=["a.status <> 'test'"])
    customers = None
    if kind == "fan_in":
        shop = source("raw.shop_orders", "append", EVENT_COLUMNS)
        last = step("core.all_orders", [last, shop], {})
    elif kind == "diamond":
        taxed = step("core.taxes", [last], {"amount": "a.amount * 0.2"})
        net = step("core.net_orders", [last], {"amount": "a.amount * 0.8"})
        join = "JOIN {} b ON a.id = b.id"
        last = step("core.invoices", [net, taxed], {"amount": "a.amount + b.amount"}, join=join)
    elif kind == "star":
        customers = source("raw.customers", "overwrite", CUSTOMER_COLUMNS)
        join = random.choice(("LEFT JOIN", "JOIN")) + " {} b ON a.customer_id = b.customer_id"
        last = step("core.sales", [last, customers], {"region": "b.region"}, join=join)
    else:
        for number in range(random.randint(0, 2)):
            last = step(f"core.orders_{number + 1}", [last], {"amount": "a.amount * 1.1"})

    measure, mode = "amount", random.choice(("append", "overwrite"))
    if random.random() < 0.6:
        measure, keys = "revenue", ["day", "batch", *["region"] * bool(customers)]
        sums = {"revenue": "sum(a.amount)", "units": "sum(a.quantity)"}
        columns = {key: f"a.{key}" for key in keys} | sums
        last = Node("gold.revenue", mode, columns, {"a": last}, group_by=[f"a.{k}" for k in keys])
        nodes.append(last)
    else:
        last = step("gold.orders", [last], {}, mode)
    if random.random() < 0.3:
        last = step("reports.overview", [last], {}, "view")

    if random.random() < 0.5:
        aside = source("raw.returns", "append", EVENT_COLUMNS)
    else:
        aside = step("marketing.orders", [staged], {}, "append")
    return Shape(nodes, orders, customers, aside, last, measure)
