"""What the manual says about the package itself."""

import ast
import pkgutil
import re
from pathlib import Path

import pytest

import slashclust as sc

PACKAGE = Path(sc.__file__).parent
DOCS = Path(__file__).resolve().parents[2] / "docs"
HAND_OFFS = {("estimator", "storage"), ("auto", "distributed"), ("neighbors", "distributed")}


def imports(path):
    """The dotted names that a file imports, at any depth, each with the name that it is bound to."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            home = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from ((home + alias.name, alias.asname) for alias in node.names)


def test_type_checkers_see_the_same_public_names_as_programs():
    declared = {bound: name for name, bound in imports(PACKAGE / "__init__.py") if bound}
    assert sorted(declared) == dir(sc)
    for bound, name in declared.items():
        assert getattr(sc, bound) is pkgutil.resolve_name(name)
    with pytest.raises(AttributeError, match="Autocluster"):
        _ = sc.Autocluster


def test_the_api_page_has_every_public_name():
    listed = re.findall(r"^::: slashclust\.(\w+)", (DOCS / "api.md").read_text(encoding="utf-8"), re.MULTILINE)
    assert set(sc.__all__) <= set(listed)


def test_imports_run_one_way_as_the_architecture_page_says():
    table = (DOCS / "architecture.md").read_text(encoding="utf-8").split("## Packages")[1].split("##")[0]
    order = [name for cell in re.findall(r"^\| (`.*?) \|", table, re.MULTILINE) for name in re.findall(r"\w+", cell)]
    against = set()
    for path in PACKAGE.rglob("*.py"):
        importer = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        if not importer.startswith("__"):
            later = {f"slashclust.{name}." for name in order[order.index(importer) + 1 :]}
            against |= {
                (importer, name.split(".")[1]) for name, _ in imports(path) if f"{name}.".startswith(tuple(later))
            }
    assert against <= HAND_OFFS
