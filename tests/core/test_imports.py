"""Imports run one way."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import slashclust

ROOT = Path(slashclust.__file__).parent
# A part may import only from earlier lines.
LAYERS = [
    {"core"},
    {"distances", "hilbert", "graph", "metrics", "datasets"},
    {"footprint", "neighbors", "tables"},
    {"inputs", "partitioned"},
    {"storage", "distributed", "projection", "duplicates"},
    {"model", "knn", "report"},
    {"estimator", "plot"},
    {"auto", "slash", "snn"},
    {"tendency", "integrations"},
    {"cli"},
    {"__main__"},
]
DEPTH = {part: depth for depth, parts in enumerate(LAYERS) for part in parts}


def imports():
    """(module, imported module) for the package's own imports, those inside functions too."""
    for path in ROOT.rglob("*.py"):
        module, tree = ".".join(path.relative_to(ROOT).with_suffix("").parts), ast.parse(path.read_bytes())
        for node in ast.walk(tree):
            if isinstance(node, ast.ImportFrom):
                assert not node.level, f"{module} has a relative import"
                home = node.module.split(".")
                for name in node.names if home[0] == "slashclust" else ():
                    is_module = any(ROOT.joinpath(*home[1:], name.name + end).exists() for end in ("", ".py"))
                    if imported := ".".join(home[1:] + [name.name] * is_module):
                        yield module.removesuffix(".__init__"), imported


def test_a_part_imports_only_from_earlier_layers():
    backwards = set()
    for module, imported in imports():
        part, other = module.split(".")[0], imported.split(".")[0]
        if part not in ("__init__", other) and DEPTH[other] >= DEPTH[part]:
            backwards.add((module, other))
    assert not backwards


def test_no_modules_import_each_other():
    sorter = TopologicalSorter()
    for module, imported in imports():
        sorter.add(module, imported)
    assert len(list(sorter.static_order())) > 50


def test_reading_searching_saving_and_loading_need_no_scikit_learn(tmp_path):
    code = """
import sys, numpy, polars, slashclust
from slashclust import storage
from slashclust.auto.model import AutoModel
X = numpy.random.default_rng(0).normal(size=(60, 5))
slashclust.knn_graph(polars.DataFrame(X), 3)
AutoModel().fit(X).save("model")
AutoModel._from_saved(storage.read("model")).predict(X)
assert "sklearn" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
