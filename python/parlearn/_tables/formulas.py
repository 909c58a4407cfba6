"""The apostrophe that stops a spreadsheet from running a text id as a formula."""

import numpy as np

from .._group import Gather, alone
from .ids import Ids

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def _needs_guard(text: str) -> bool:
    # An id that already looks guarded needs one more apostrophe, or reading would change it.
    return text.lstrip("'").startswith(_FORMULA_STARTS)


def guard(text: str) -> str:
    """Prefix a would-be formula with an apostrophe."""
    return "'" + text if _needs_guard(text) else text


def unguard(ids: Ids, gather: Gather = alone) -> Ids:
    """Undo `guard`, unless a bare formula shows that the column was never guarded."""
    if not any(gather(any(text[:1] == "'" for text in ids))):
        return ids
    if any(gather(any(text.startswith(_FORMULA_STARTS) for text in ids))):
        return ids
    return np.fromiter((text[1:] if _needs_guard(text) else text for text in ids), object, len(ids))
