"""The apostrophe that stops a spreadsheet from running a text id as a formula."""

from typing import Any

import pyarrow.compute as pc

from .._ranks.group import Allgather

_FORMULA_STARTS = "-=+@\t\r"


def _needs_guard(text: str) -> bool:
    # An id that already looks guarded needs one more apostrophe, or reading would change it.
    return text.lstrip("'").startswith(tuple(_FORMULA_STARTS))


def guard(text: str) -> str:
    """Prefix a would-be formula with an apostrophe."""
    return "'" + text if _needs_guard(text) else text


def unguard(texts: Any, allgather: Allgather) -> Any:
    """Undo `guard` in an Arrow array, unless a bare formula shows that the column was never guarded."""
    if not any(allgather(pc.any(pc.starts_with(texts, "'")).as_py())):
        return texts
    if any(allgather(pc.any(pc.match_substring_regex(texts, f"^[{_FORMULA_STARTS}]")).as_py())):
        return texts
    return pc.replace_substring_regex(texts, f"^'('*[{_FORMULA_STARTS}])", r"\1")
