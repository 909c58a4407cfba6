"""Kinds of event, such as a view or a purchase, and their weights."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._arrays.ids import Encoded
from .._support.messages import Message, Option, RowError, show, show_some
from .vocabulary import normalize_name

# Round numbers that rise with the effort that an event takes; they were not fitted. A removal cancels.
_KINDS_OF_WEIGHT = {
    0: "impression skip",
    1: "view pageview pv viewitem productview detail click clicked visit open play listen watch read",
    2: "like fav favorite favourite bookmark save share follow comment wishlist addtowishlist",
    3: "cart addtocart addcart basket addtobasket",
    4: "checkout begincheckout",
    5: "purchase purchased buy order transaction",
    -2: "unlike dislike unfavorite unfollow removefromwishlist",
    -3: "removefromcart removefrombasket remove",
    -5: "return refund cancel",
}
_WEIGHTS = {kind: weight for weight, kinds in _KINDS_OF_WEIGHT.items() for kind in kinds.split()}
DEFAULT_WEIGHTS = _WEIGHTS | {kind + "s": weight for kind, weight in _WEIGHTS.items()}


def checked_weights(event_weights: Any) -> dict[str, float]:
    """Check an ``event_weights`` argument, and return it with its kinds as text."""
    if event_weights is None:
        return {}
    if not isinstance(event_weights, Mapping):
        raise TypeError(f"event_weights must map kinds of event to numbers, not be {show(event_weights)}.")
    for kind, weight in event_weights.items():
        if not isinstance(weight, Real) or not math.isfinite(weight):
            raise ValueError(f"The weight of {show(kind)} must be a finite number, not {show(weight)}.")
    return {str(kind): float(weight) for kind, weight in event_weights.items()}


def weights_of(
    kinds: Encoded, stated: dict[str, float], title: str
) -> tuple[NDArray[np.float64], dict[str, float]]:
    """Return each row's weight, and each kind's. ``title`` names the column."""
    codes, names = kinds[0], list(map(str, kinds[1]))
    known = DEFAULT_WEIGHTS | {normalize_name(kind): weight for kind, weight in stated.items()}
    weights = np.array(
        [stated.get(name, known.get(normalize_name(name), np.nan)) for name in names], np.float64
    )
    if (is_unknown := np.isnan(weights)).any():
        row, unknown = int(is_unknown[codes].argmax()), [names[code] for code in np.flatnonzero(is_unknown)]
        which = f"{'kinds' if unknown[1:] else 'kind'} of event {show_some(unknown)}"
        fault = f"no weight is known for the {which}, in {title}."
        weigh = Message(" Give each a weight, as in ", _example(names[codes[row]]))
        ignore = Message(", or pass ", Option("event", False), " to count all alike.")
        raise RowError(Message(fault, weigh, " (a view weighs 1 and a purchase 5)", ignore), row)
    return weights[codes], dict(zip(names, weights.tolist(), strict=True))


def _example(kind: str) -> Option:
    return Option("event_weights", f"{kind[:60]}=2", f"event_weights={{{show(kind)}: 2}}")
