"""MkDocs hooks that add the generated pages: the Python and C++ references, and linked source files."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import griffe
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel
from mkdocs.structure.pages import Page

ROOT = Path(__file__).resolve().parents[2]
_LANGUAGES = {".py": "python", ".cpp": "cpp"}
_OUTSIDE_LINK = re.compile(r"\]\(\.\./([\w./-]+)")
# In a formatted header, a declaration at namespace scope starts in the first column, under its /// comment.
# A type or a function's body ends in that column, and anything else with the first line to end in `;` or `}`.
_DECLARATION = re.compile(
    r"^(?P<comment>(?:///.*\n)*)"
    r"(?P<code>(?:template .*\n)?(?:(?:struct|class|enum) .*\{(?: *//.*)?\n(?:.*\n)*?\};"
    r"|[\w\[].*\{\n(?:.*\n)*?\}$"
    r"|[\w\[](?:.*\n)*?.*[;}](?: *//.*)?$))",
    re.MULTILINE,
)

_pages: dict[str, str] = {}  # the Markdown of each generated page, by its path


def on_config(config: MkDocsConfig) -> None:
    """Generate the references, and list them in the navigation."""
    _pages.clear()
    config.nav[-1:-1] = [{"Python API": list(_python_reference())}, {"C++ API": list(_cpp_reference())}]


def on_files(files: Files, config: MkDocsConfig) -> None:
    """Add the references, and a page for each file outside docs/ that the manual links to."""
    linked = {
        path for page in files.documentation_pages() for path in _OUTSIDE_LINK.findall(page.content_string)
    }
    for path, content in _pages.items():
        files.append(File.generated(config, path, content=content))
    for path in sorted(linked):
        source = ROOT / path
        content = source.read_text(encoding="utf-8")
        if source.suffix == ".md":  # its own links lead to files that the site does not have
            content = re.sub(r"\[([^\]]+)\]\((?!http)[^)]*\)", r"\1", content)
        else:
            content = f"# {path}\n\n````{_LANGUAGES.get(source.suffix, '')}\n{content}````\n"
        files.append(
            File.generated(config, f"source/{path}.md", content=content, inclusion=InclusionLevel.NOT_IN_NAV)
        )


def on_page_markdown(markdown: str, page: Page, **_: Any) -> str:
    """Point the links that leave docs/ at those pages."""
    return markdown if page.file.generated_by else _OUTSIDE_LINK.sub(r"](source/\1.md", markdown)


def _add(path: str, *paragraphs: str) -> str:
    _pages[path] = "\n\n".join(paragraphs) + "\n"
    return path


def _python_reference() -> Iterator[dict[str, Any]]:
    """Give each public module a summary, and each name in its ``__all__`` a page."""
    package = griffe.load("parlearn", search_paths=[ROOT / "python"], allow_inspection=False)
    public = [module for name, module in sorted(package.modules.items()) if not name.startswith("_")]
    for module in package, *public:
        rows, entries = ["| Name | Purpose |", "| --- | --- |"], []
        for name in sorted(str(name) for name in module.exports if not str(name).startswith("_")):
            path = f"{module.path}.{name}"
            docstring = module[name].docstring
            summary = docstring.value.split("\n\n")[0].replace("\n", " ") if docstring else ""
            rows.append(f"| [`{name}`]({path}.md) | {summary} |")
            entries.append({name: _add(f"python/{path}.md", f"::: {path}")})
        summary = _add(
            f"python/{module.path}.md", f"# {module.path}", module.docstring.value, "\n".join(rows)
        )
        yield {module.path: [{"Summary": summary}, *entries]}


def _cpp_reference() -> Iterator[dict[str, str]]:
    """Give each public header a page, with a section for each name that it declares."""
    rows, entries = ["| Header | Declares |", "| --- | --- |"], []
    for header in sorted((ROOT / "cpp" / "include" / "parlearn").glob("*.hpp")):
        text = header.read_text(encoding="utf-8")
        sections = _declarations(text)
        remarks = re.findall(r"(?m)(?:^//(?!/| IWYU).*\n)+", text)  # on the header as a whole
        page = _add(
            f"cpp-api/{header.stem}.md",
            f"# {header.name}",
            *map(_prose, remarks),
            f"```cpp\n#include <parlearn/{header.name}>\n```",
            *(f"## {name}\n\n" + "\n\n".join(parts) for name, parts in sections.items()),
        )
        rows.append(f"| [{header.name}]({header.stem}.md) | {', '.join(f'`{name}`' for name in sections)} |")
        entries.append({header.name: page})
    opening = (
        "These pages are generated from the public headers. [The C++ guide](../cpp.md) shows how to link."
    )
    yield {"Summary": _add("cpp-api/index.md", "# C++ API", opening, "\n".join(rows))}
    yield from entries


def _declarations(header: str) -> dict[str, list[str]]:
    """Give the comments and code of a header's public declarations, with overloads under one name."""
    header = re.sub(r"(?ms)^namespace (?:\w+::)*detail \{$.*?^\}  // namespace.*?$", "", header)
    header = re.sub(r"(?m)^(?:#|namespace |\}  // namespace|(?:class|struct) \w+;).*\n", "", header)
    header = re.sub(r"(?ms)\n*^ (?:private|protected):$.*?^(?=\};| public:)", "\n", header)
    sections: dict[str, list[str]] = {}
    for found in _DECLARATION.finditer(header):
        code = found["code"]
        signature = re.sub(r"^template .*\n|\[\[\w+\]\]", "", code)
        name = re.search(
            r"(?:struct|class|enum class|using) +(\w+)|(\w+|operator\S+)(?:<.*>)?(?:\(| =|;)", signature
        )
        sections.setdefault(name[1] or name[2], []).extend([_prose(found["comment"]), f"```cpp\n{code}\n```"])
    return sections


def _prose(comment: str) -> str:
    """Turn a comment into Markdown, in which a formula's signs are not markup."""
    text = re.sub(r"(?m)^/{2,3} ?", "", comment)
    parts = re.split(r"(`[^`]*`)", text)
    parts[::2] = [re.sub(r"([*\[\]])", r"\\\1", part).replace("<", "&lt;") for part in parts[::2]]
    return "".join(parts)
