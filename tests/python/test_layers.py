"""Every C++ ``#include`` and Python ``import`` runs down the table of folders in docs/architecture.md."""

import ast
import re
from graphlib import CycleError, TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
LIBRARY_USERS = {"mpi.h": "distributed", "nlohmann/": "container", "omp.h": "core", "pybind11/": None}


def rows_of_folders(parent="cpp/src"):
    lines = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8").splitlines()
    cells = [line.split("|")[1] for line in lines if line.startswith(f"| `{parent}/")]
    return {
        name: row for row, cell in enumerate(cells) for name in re.findall(rf"`{parent}/([\w/]+)/`", cell)
    }


def includes(source):
    return re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', source.read_text(encoding="utf-8"), re.MULTILINE)


def folder_of(path):
    parts = Path(path).parts
    return "/".join(parts[: 2 if parts[0] == "recommenders" else 1])


def faults(cpp):
    rows = rows_of_folders()
    for source in sorted((cpp / "src").rglob("*.[ch]pp")):
        folder = folder_of(source.relative_to(cpp / "src"))
        for header in includes(source):
            other = folder_of(header)
            climbs = other == ".." or (other != folder and other in rows and rows[other] <= rows[folder])
            borrows = any(header.startswith(name) and user != folder for name, user in LIBRARY_USERS.items())
            if climbs or borrows:
                yield f"{source.relative_to(cpp)} includes {header}"


def test_the_table_has_every_folder():
    sources = ROOT / "cpp" / "src"
    assert set(rows_of_folders()) == {folder_of(path.relative_to(sources)) for path in sources.rglob("*.?pp")}


def test_no_include_runs_against_the_order():
    assert list(faults(ROOT / "cpp")) == []


@pytest.mark.parametrize(
    ("folder", "header"),
    [
        ("core", '"kernels/dispatch.hpp"'),
        ("recommenders/base", '"recommenders/implicit_feedback/factors.hpp"'),
        ("cluster", '"neighbors/index.hpp"'),
        ("linalg/lanczos", "<container/files.hpp>"),
        ("core", '"../container/files.hpp"'),
        ("recommenders/shards", "<mpi.h>"),
        ("text", "<nlohmann/json.hpp>"),
    ],
)
def test_a_wrong_include_is_found(folder, header, tmp_path):
    source = tmp_path / "src" / folder / "new.cpp"
    source.parent.mkdir(parents=True)
    source.write_text(f'#include <vector>\n#include "core/run.hpp"\n#include {header}\n')
    assert list(faults(tmp_path)) == [f"src/{folder}/new.cpp includes {header[1:-1]}"]


def import_graph(python):
    """Map each module to the package's modules that it imports, even in a function or only for typing."""
    sources = {
        ".".join(path.relative_to(python).with_suffix("").parts): path for path in python.rglob("*.py")
    }
    graph = {name.removesuffix(".__init__"): set() for name in sources}
    for name, path in sources.items():
        imported = graph[name.removesuffix(".__init__")]
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                imported.update(alias.name for alias in node.names if alias.name in graph)
            elif isinstance(node, ast.ImportFrom):
                origin = resolve_name("." * node.level + (node.module or ""), name.rpartition(".")[0])
                for alias in node.names:
                    target = f"{origin}.{alias.name}" if f"{origin}.{alias.name}" in graph else origin
                    if target in graph and alias.name not in ("_core", "_mpi"):  # these are compiled
                        imported.add(target)
    return graph


def test_python_modules_have_no_import_cycle():
    TopologicalSorter(import_graph(ROOT / "python")).prepare()


def test_an_import_cycle_is_found(tmp_path):
    (tmp_path / "package").mkdir()
    (tmp_path / "package" / "first.py").write_text("from . import second")
    (tmp_path / "package" / "second.py").write_text("if TYPE_CHECKING:\n    from .first import Name")
    with pytest.raises(CycleError):
        TopologicalSorter(import_graph(tmp_path)).prepare()


def test_no_import_runs_against_the_order():
    rows, graph = rows_of_folders("python/parlearn"), import_graph(ROOT / "python")
    assert set(rows) == {path.parent.name for path in ROOT.glob("python/parlearn/*/__init__.py")}
    del graph["parlearn._tables.interactions"]  # only old pickles import it
    row_of = {name: rows.get([*name.split("."), None][1]) for name in graph}
    for name, imported in graph.items():
        for other in imported if row_of[name] is not None else ():
            if row_of[other] is None:  # the package root is above all but the command line
                assert name.startswith("parlearn._cli."), f"{name} imports {other}"
            elif name.split(".")[1] != other.split(".")[1]:
                assert row_of[other] > row_of[name], f"{name} imports {other}"
