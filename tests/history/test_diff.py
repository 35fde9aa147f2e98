from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from cognee_iceberg.model import Column, PartitionField, Query, Table, View
from cognee_iceberg.model.diff import diff
from cognee_iceberg.model.times import now


def table(*columns, **rest):
    return Table("lake", ("a", "t"), tuple(columns), **rest)


def kinds(old, new):
    return [(change.kind, change.column, change.breaking) for change in diff(old, new, now(), True)]


def test_renaming_a_struct_is_one_change_and_so_is_dropping_it():
    def address(name):
        return table(Column(1, name, "struct"), Column(2, f"{name}.city", "string", parent=1))

    assert kinds(address("addr"), address("home")) == [("column_renamed", "home", True)]
    assert kinds(address("addr"), table()) == [("column_dropped", "addr", True)]


def test_a_name_used_again_is_a_new_column():
    assert kinds(table(Column(1, "c", "int")), table(Column(2, "c", "int"))) == [
        ("column_dropped", "c", True),
        ("column_added", "c", False),
    ]


def test_what_breaks_readers():
    def breaks(old, new):
        [(_, _, breaking)] = kinds(table(Column(1, "c", *old)), table(Column(1, "c", *new)))
        return breaking

    assert not breaks(["int"], ["long"])
    assert not breaks(["decimal(6, 2)"], ["decimal(10,2)"])
    assert not breaks(["int", False], ["int", True])
    assert breaks(["int", True], ["int", False])
    assert breaks(["long"], ["string"])
    assert breaks(["decimal(6, 2)"], ["decimal(10, 4)"])


def test_renaming_a_partition_source_is_no_change_of_partitioning():
    def by_day(name):
        return table(
            Column(1, name, "date"), partitioning=(PartitionField("p", name, "day", (1,)),)
        )

    assert kinds(by_day("ts"), by_day("at")) == [("column_renamed", "at", True)]


def test_a_views_columns_are_told_apart_by_name():
    view = View(1, (Query("spark", "SELECT 1"),))
    old = table(Column(0, "a", "int"), view=view)
    new = table(Column(0, "first", "string"), Column(1, "a", "int"), view=view)
    assert kinds(old, new) == [("column_added", "first", False)]


TRAITS = st.tuples(
    st.sampled_from("abc"),
    st.sampled_from(["int", "long"]),
    st.booleans(),
    st.sampled_from([None, "x"]),
)
SCHEMAS = st.dictionaries(st.integers(1, 5), TRAITS).map(
    lambda by_id: table(*(Column(id, f"{name}{id}", *rest) for id, (name, *rest) in by_id.items()))
)


@given(SCHEMAS, SCHEMAS)
def test_the_changes_turn_the_old_schema_into_the_new(old, new):
    columns = {column.name: column for column in old.columns}
    for change in diff(old, new, now(), True):
        name = change.column
        match change.kind:
            case "column_added":
                columns[name] = next(c for c in new.columns if c.name == name)
            case "column_dropped":
                del columns[name]
            case "column_renamed":
                columns[name] = replace(columns.pop(change.old), name=name)
            case "type_changed":
                columns[name] = replace(columns[name], type=change.new)
            case "nullability_changed":
                columns[name] = replace(columns[name], required=change.new == "required")
            case "doc_changed":
                columns[name] = replace(columns[name], doc=change.new)
    assert set(columns.values()) == set(new.columns)
    assert diff(new, new, now(), True) == []
