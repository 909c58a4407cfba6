"""Snapshots of the public interface. ``python tests/interface/snapshots.py`` records what has been added.

A snapshot is a set of facts. An unindented line names a thing with whatever a caller must give it, and each
indented line says one more thing of it. So a compatible change only adds facts, and any other loses one.
"""

import sys
from collections.abc import Callable
from pathlib import Path

from describe_command_line import describe_command_line
from describe_cpp import describe_cpp
from describe_python import describe_python

Interface = dict[str, list[str]]

DESCRIBERS: dict[str, Callable[[], Interface]] = {
    "python": describe_python,
    "cpp": describe_cpp,
    "command_line": describe_command_line,
}
_INDENT = "    "


def path_of(name: str) -> Path:
    return Path(__file__).with_name(f"{name}.txt")


def recorded(name: str) -> Interface:
    interface: Interface = {}
    details: list[str] = []
    for line in path_of(name).read_text(encoding="utf-8").splitlines():
        if line.startswith(_INDENT):
            details.append(line.strip())
        else:
            details = interface.setdefault(line, [])
    return interface


def _only_in(one: Interface, other: Interface) -> str:
    lines = [subject for subject in one if subject not in other]
    for subject in one.keys() & other.keys():
        lines += [f"{subject}: {detail}" for detail in one[subject] if detail not in other[subject]]
    return "".join(f"\n{_INDENT}{line}" for line in sorted(lines))


def breakage(promised: Interface, found: Interface) -> str:
    """Say what has been removed or changed, if anything."""
    lost = _only_in(promised, found)
    return lost and (
        "This breaks the promise that public names keep working (docs/development.md, Compatibility). "
        f"Restore what was removed or changed:{lost}"
    )


def additions(promised: Interface, found: Interface) -> str:
    """Say what is new, if anything."""
    new = _only_in(found, promised)
    return new and (
        "These are new. Make them private, or promise to keep them by running "
        f"`python tests/interface/snapshots.py` and committing the result:{new}"
    )


def record_additions() -> None:
    for name, describe in DESCRIBERS.items():
        found = describe()
        if broken := breakage(recorded(name), found):
            sys.exit(broken)
        entries = (f"\n{_INDENT}".join([subject, *found[subject]]) for subject in sorted(found))
        path_of(name).write_text("\n".join(entries) + "\n", encoding="utf-8")


if __name__ == "__main__":
    record_additions()
