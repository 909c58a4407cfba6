"""Every C++ ``#include`` runs down the table of folders in docs/architecture.md."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
LIBRARY_USERS = {"mpi.h": "distributed", "nlohmann/": "container", "omp.h": "core", "pybind11/": None}


def rows_of_folders():
    lines = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8").splitlines()
    cells = [line.split("|")[1] for line in lines if line.startswith("| `cpp/src/")]
    return {name: row for row, cell in enumerate(cells) for name in re.findall(r"`cpp/src/([\w/]+)/`", cell)}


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
