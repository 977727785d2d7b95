"""The examples of the README, the manual and the docstrings run as they are written."""

import doctest
import os
import re
import shlex
import subprocess
import sys
import tomllib
from importlib import import_module
from pathlib import Path

import pytest

from slashclust.cli import main

ROOT = Path(__file__).resolve().parents[2]
SOURCE = ROOT / "src"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
# What an example says, and the module outside the test extra that it then needs.
HEAVY = {
    r"\b(from|import) bertopic\b": "bertopic",
    r"\b(from|import) scanpy\b": "scanpy",
    r"\b(from|import) umap\b": "umap",
    r"--embed\b|\bembed=": "sentence_transformers",
}


def blocks(page):
    """Each fenced block's language, code, and the number of lines above the code."""
    text = page.read_text(encoding="utf-8")
    return [(found[1], found[2], text.count("\n", 0, found.start(2))) for found in BLOCK.finditer(text)]


def skip_unless_installed(code):
    for sign, module in HEAVY.items():
        if re.search(sign, code):
            pytest.importorskip(module, reason=f"the remaining examples need {module}")


def run_command(line):
    words = shlex.split(line, comments=True)
    if {"|", "<", ">"} & set(words):
        script = f'slashclust() {{ "$PYTHON" -m slashclust "$@"; }}; {line}'
        subprocess.run(
            ["bash", "-eo", "pipefail", "-c", script], check=True, env=os.environ | {"PYTHON": sys.executable}
        )
    else:
        with pytest.raises(SystemExit) as ended:
            main(words[1:])
        assert ended.value.code == 0, line


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if {"python", "sh"} & {block[0] for block in blocks(page)}],
    ids=lambda page: page.name,
)
def test_a_pages_examples_run_in_order(page, workspace):
    names = {"__name__": "__main__"}
    for language, code, above in blocks(page):
        if language == "python":
            skip_unless_installed(code)
            exec(compile("\n" * above + code, page, "exec"), names)
        elif language == "sh":
            for line in code.replace("\\\n", " ").splitlines():
                if re.search(r"(^|\| )slashclust ", line):
                    skip_unless_installed(line)
                    run_command(line)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_names_only_what_exists(page):
    text = page.read_text(encoding="utf-8")
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    links = re.findall(r"\]\((?!https?:)([^)#]+)", BLOCK.sub("", text))
    scripts = re.findall(r"\b(?:benchmarks|examples|tests)/[\w/]+\.\w+", text)

    assert {extra for listed in re.findall(r'"\.\[(.+?)\]"', text) for extra in listed.split(",")} <= set(extras)
    assert set(re.findall(r"(?:^|`)make ([\w-]+)(?:`|$|  #)", text, re.MULTILINE)) <= set(targets)
    assert [link for link in links if not (page.parent / link).exists()] == []
    assert [script for script in scripts if not (ROOT / script).exists()] == []
    assert all(language for language, _, _ in blocks(page)), "a block without a language would never be run"


@pytest.mark.parametrize(
    "name",
    [
        ".".join(path.relative_to(SOURCE).with_suffix("").parts).removesuffix(".__init__")
        for path in sorted(SOURCE.rglob("*.py"))
        if ">>> " in path.read_text(encoding="utf-8")
    ],
)
def test_docstring_examples_give_what_they_show(name, workspace):
    skip_unless_installed(Path((module := import_module(name)).__file__).read_text(encoding="utf-8"))
    failed, attempted = doctest.testmod(module, verbose=False)
    assert attempted and not failed
