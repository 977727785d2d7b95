"""Imports run one way."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import slashclust

ROOT = Path(slashclust.__file__).parent
# A part may import only from earlier lines.
LAYERS = [
    {"core"},
    {"hilbert", "graph", "tables", "metrics", "datasets"},
    {"estimator"},
    {"neighbors"},
    {"auto", "slash", "snn"},
    {"tendency", "storage", "report"},
    {"plot", "distributed", "integrations"},
    {"cli"},
    {"__main__"},
]
DEPTH = {part: depth for depth, parts in enumerate(LAYERS) for part in parts}
# Public methods that hand their whole job to a later part, which they import only when called.
HAND_OVERS = {("estimator", "storage"), ("auto.model", "distributed"), ("neighbors.graph", "distributed")}


def imports(*, deferred):
    """(module, imported module) for the package's own imports: all of them, or only those at the top level."""
    for path in ROOT.rglob("*.py"):
        module, tree = ".".join(path.relative_to(ROOT).with_suffix("").parts), ast.parse(path.read_bytes())
        for node in ast.walk(tree) if deferred else tree.body:
            if isinstance(node, ast.ImportFrom):
                assert not node.level, f"{module} has a relative import"
                home = node.module.split(".")
                for name in node.names if home[0] == "slashclust" else ():
                    is_module = any(ROOT.joinpath(*home[1:], name.name + end).exists() for end in ("", ".py"))
                    if imported := ".".join(home[1:] + [name.name] * is_module):
                        yield module.removesuffix(".__init__"), imported


def test_a_part_imports_only_from_earlier_layers():
    backwards = set()
    for module, imported in imports(deferred=True):
        part, other = module.split(".")[0], imported.split(".")[0]
        if part not in ("__init__", other) and DEPTH[other] >= DEPTH[part]:
            backwards.add((module, other))
    assert backwards == HAND_OVERS


def test_no_modules_import_each_other():
    sorter = TopologicalSorter()
    for module, imported in imports(deferred=False):
        sorter.add(module, imported)
    assert len(list(sorter.static_order())) > 50
