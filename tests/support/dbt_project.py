"""Writes dbt's artifacts without dbt: a builder for the tests, and a large project made with it."""

import json
import random
from hashlib import sha256
from pathlib import Path

from tests.support.workload import MEASURES, QUALITIES, THINGS

SUBJECTS = THINGS.split()
ATTRIBUTES = [f"{quality}_{measure}" for quality in QUALITIES.split() for measure in MEASURES]
_CONFIG = {
    **dict.fromkeys(("alias", "schema", "database", "group", "incremental_strategy", "batch_size")),
    **dict.fromkeys(("begin", "unique_key", "full_refresh", "event_time", "concurrent_batches")),
    **{key: {} for key in ("meta", "persist_docs", "quoting", "column_types", "grants")},
    **{key: [] for key in ("tags", "post-hook", "pre-hook", "packages")},
    "enabled": True,
    "on_schema_change": "ignore",
    "on_configuration_change": "apply",
    "docs": {"show": True, "node_color": None},
    "contract": {"enforced": False, "alias_types": True},
}


class Project:
    """Each method adds a node and returns its id. `fields` replace those of the manifest."""

    def __init__(self, name="shop", adapter="trino", database="lake"):
        self.name, self.adapter, self.database = name, adapter, database
        self.nodes, self.columns, self.macros = {}, {}, {}

    def source(self, table, columns="", **fields):
        schema, name = table.split(".")
        id = self._add(f"source.{self.name}.{schema}.{name}", name, schema, (), fields)
        self.nodes[id] |= {"source_name": schema, "identifier": name}
        self.columns[id] = columns.split()
        return id

    def model(self, table, sql, parents=(), columns="", materialized="table", **fields):
        schema, name = table.split(".")
        code = {"raw_code": sql, "compiled_code": sql, "language": "sql", "alias": name}
        code["checksum"] = {"name": "sha256", "checksum": sha256(sql.encode()).hexdigest()}
        id = self._add(f"model.{self.name}.{name}", name, schema, parents, code | fields)
        self.nodes[id]["config"]["materialized"] = materialized
        if materialized == "ephemeral":
            self.nodes[id]["relation_name"] = None
        else:
            self.columns[id] = columns.split()
        return id

    def test(self, kind, model, column=None, to=None, config=None, **arguments):
        name = "_".join(filter(None, [kind, self.nodes[model]["name"], column]))
        arguments |= {"column_name": column} if column else {}
        arguments |= {"to": self.ref(to)} if to else {}
        arguments["model"] = f"{{{{ get_where_subquery({self.ref(model)}) }}}}"
        fields = {
            "test_metadata": {"name": kind, "kwargs": arguments, "namespace": None},
            "attached_node": model if model.startswith("model") else None,
            "column_name": column,
            "compiled_code": f"select {column} from {self.nodes[model]['relation_name']}",
            "config": {"materialized": "test", "fail_calc": "count(*)", **(config or {})},
        }
        parents = dict.fromkeys(filter(None, [to, model]))
        return self._add(f"test.{self.name}.{name}.0a1b2c3d4e", name, "audit", parents, fields)

    def other(self, kind, name, parents=(), **fields):
        """An exposure, a metric, a group or a test that is written in SQL."""
        return self._add(f"{kind}.{self.name}.{name}", name, None, parents, fields)

    def ref(self, id):
        node = self.nodes[id]
        if node["resource_type"] == "source":
            return f"source('{node['source_name']}', '{node['name']}')"
        return f"ref('{node['name']}')"

    def write(self, folder: Path, *, catalog=True, compiled=True) -> Path:
        """Writes the manifest. Any other file that is in the folder stays, as it does with dbt."""
        manifest = {"nodes": {}, "sources": {}, "exposures": {}, "metrics": {}, "groups": {}}
        for id, node in self.nodes.items():
            part = manifest.get(node["resource_type"] + "s", manifest["nodes"])
            part[id] = node if compiled else node | {"compiled_code": None}
        manifest["macros"] = self.macros
        manifest["parent_map"] = {id: n["depends_on"]["nodes"] for id, n in self.nodes.items()}
        self._write(folder / "manifest.json", "manifest/v12", manifest)
        if catalog:
            tables = {"nodes": {}, "sources": {}}
            for id, names in self.columns.items():
                node = self.nodes[id]
                tables["sources" if id.startswith("source") else "nodes"][id] = {
                    "unique_id": id,
                    "metadata": {key: node[key] for key in ("database", "schema", "name")},
                    "columns": {
                        name: {"name": name, "index": index, "type": "varchar", "comment": None}
                        for index, name in enumerate(names, 1)
                    },
                }
            self._write(folder / "catalog.json", "catalog/v1", tables)
        return folder

    def ran(self, folder: Path, at: str, statuses, which="build", **fields):
        results = [
            {"unique_id": id, "status": status, "timing": [{"completed_at": at}], **fields}
            for id, status in statuses.items()
        ]
        content = {"results": results, "args": {"which": which}}
        self._write(folder / "run_results.json", "run-results/v6", content, at)

    def _write(self, path, schema, content, at="2026-01-01T00:00:00Z"):
        metadata = {
            "dbt_schema_version": f"https://schemas.getdbt.com/dbt/{schema}.json",
            "generated_at": at,
            "invocation_id": sha256(at.encode()).hexdigest()[:8],
            "project_name": self.name,
            "adapter_type": self.adapter,
        }
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps({"metadata": metadata, **content}))

    def _add(self, id, name, schema, parents, fields):
        documented = fields.pop("documented", {})
        self.nodes[id] = {
            "unique_id": id,
            "resource_type": id.partition(".")[0],
            "package_name": self.name,
            "name": name,
            "database": self.database,
            "schema": schema,
            "relation_name": ".".join(f'"{part}"' for part in (self.database, schema, name)),
            "path": f"{schema}/{name}.sql",
            "original_file_path": f"models/{schema}/{name}.sql",
            "fqn": [self.name, schema, name],
            "description": "",
            "depends_on": {"macros": [], "nodes": list(parents)},
            "columns": {
                name: {"name": name, "description": "", "meta": {}, "tags": [], "constraints": []}
                | said
                for name, said in documented.items()
            },
            **fields,
            "config": _CONFIG | fields.get("config", {}),
        }
        return id


def generate(models: int, macros: int = 600) -> Project:
    """A layered project, written as dbt's style guide has it: import CTEs, logic, `select *`.

    A quarter of the models stage a source. The others join two or three earlier ones, and aggregate
    or rank them. One in twelve of those is ephemeral. No two have the same SQL.
    """
    project, dice = Project("warehouse"), random.Random(1)
    built: list[tuple[str, list[str], str]] = []
    for number in range(models):
        subject = f"{SUBJECTS[number % len(SUBJECTS)]}_{number}"
        if number < models // 4:
            table, (sql, parents, columns) = (
                f"staging.stg_{subject}",
                _stage(project, dice, subject),
            )
        else:
            table = f"core.int_{subject}" if number < models * 0.7 else f"marts.fct_{subject}"
            sql, parents, columns = _combine(project, dice, subject, dice.sample(built, 3))
        is_inlined = ".int_" in table and number % 7 == 0
        said = {name: f"The {name.replace('_', ' ')} of the {subject}." for name in columns[:8]}
        id = project.model(
            table,
            sql,
            parents,
            " ".join(columns),
            "ephemeral" if is_inlined else "table",
            description=f"One row for each {subject}, refreshed every night.",
            meta={"owner": f"team-{number % 40}"},
            documented={name: {"description": text} for name, text in said.items()},
        )
        built.append((id, columns, sql if is_inlined else ""))
        project.test("unique", id, columns[0])
        project.test("not_null", id, columns[0])
        if number and number % 2 == 0:
            target, its_columns, _ = built[dice.randrange(number)]
            project.test("relationships", id, columns[1], target, field=its_columns[0])
        if ".fct_" in table and number % 10 == 0:
            project.other(
                "exposure", f"board_{number}", [id], type="dashboard", owner={"name": "BI"}
            )
    body = "{% macro m() %}\n" + "  {{ adapter.dispatch('step', 'dbt')(relation) }}\n" * 16
    project.macros = {
        f"macro.dbt.m{n}": {"name": f"m{n}", "macro_sql": body} for n in range(macros)
    }
    return project


def _stage(project, dice, subject):
    raw = dice.sample(ATTRIBUTES, dice.randint(8, 20))
    source = project.source(f"raw.{subject}", " ".join(["id", "parent_id", "_deleted", *raw]))
    forms = ("{0}", "{0}", "{0}", "cast({0} as varchar) as {0}", "nullif(trim({0}), '') as {0}")
    items = [f"id as {subject}_id", "parent_id", *(dice.choice(forms).format(name) for name in raw)]
    sql = f"""with source as (
    select * from {project.nodes[source]["relation_name"]}
),
renamed as (
    select
        {_listed(items)}
    from source
    where not _deleted -- The loader marks rows and never removes them.
)
select * from renamed"""
    return sql, [source], [f"{subject}_id", "parent_id", *raw]


def _combine(project, dice, subject, parents):
    parents = parents[: dice.choice((2, 2, 3))]
    ctes = []
    for alias, (id, _, inlined) in zip(("base", "detail", "lookup"), parents, strict=False):
        node = project.nodes[id]
        relation = node["relation_name"] or f"__dbt__cte__{node['name']}"
        ctes[:0] = [f"{relation} as (\n{inlined}\n)"] if inlined else []
        ctes.append(f"{alias} as (\n    select * from {relation}\n)")
    (key, parent, *own), (_, link, *details) = parents[0][1], parents[1][1]
    kept = dice.sample(own, min(len(own), dice.randint(6, 16)))
    made = {f"{subject}_id": f"base.{key}", "parent_id": f"base.{parent}"}
    made |= {name: f"base.{name}" for name in kept}
    totals = {
        f"{function}_{name[-20:].strip('_')}": f"{function}({name})"
        for function, name in zip(("sum", "max", "min"), dice.sample(details, 3), strict=True)
    }
    ctes.append(f"""totals as (
    select
        {_listed([link, *(f"{value} as {name}" for name, value in totals.items())])}
    from detail
    where {details[0]} is not null
    group by 1
)""")
    made |= {name: f"coalesce(totals.{name}, 0)" for name in totals}
    made["tier"] = f"case when base.{kept[0]} > 100 then 'high' else base.{kept[1]} end"
    if dice.random() < 0.3:
        made["position"] = f"row_number() over (partition by base.{parent} order by base.{kept[2]})"
    joins = f"left join totals on totals.{link} = base.{key}"
    if parents[2:]:
        its_key, _, *others = parents[2][1]
        made |= {name: f"lookup.{name}" for name in dice.sample(others, 3) if name not in made}
        joins += f"\n    join lookup on lookup.{its_key} = base.{parent}"
    items = [v if v.endswith(f".{name}") else f"{v} as {name}" for name, v in made.items()]
    ctes.append(f"final as (\n    select\n        {_listed(items)}\n    from base\n    {joins}\n)")
    sql = "with " + ",\n".join(ctes) + "\nselect * from final"
    return sql, [id for id, _, _ in parents], list(made)


def _listed(items):
    return ",\n        ".join(items)
