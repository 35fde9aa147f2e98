"""Rules about the source that the import linter cannot check."""

import ast
import re
from collections import Counter
from pathlib import Path

import cognee_iceberg

SOURCES = {path: path.read_text() for path in Path(cognee_iceberg.__file__).parent.rglob("*.py")}


def test_one_module_imports_cognees_internals():
    internal = re.compile(r"^\s*(from|import) cognee\.", re.MULTILINE)
    assert [p.name for p in SOURCES if internal.search(SOURCES[p])] == ["cognee_internals.py"]


def test_no_two_types_share_a_name():
    names = Counter()
    for text in SOURCES.values():
        for node in ast.parse(text).body:
            if isinstance(node, ast.ClassDef):
                names[node.name] += 1
            elif isinstance(node, ast.Assign):
                names.update(re.findall(r"^_?[A-Z][a-z]\w*$", ast.unparse(node.targets[0])))
    assert [name for name, count in names.items() if count > 1] == []
