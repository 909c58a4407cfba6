"""Turning the flags of ``recommend`` and ``similar`` into a model's own ids and catalogue values."""

from argparse import Namespace
from collections.abc import Sequence
from typing import Any

import pandas as pd

from .._arrays.ids import Ids, is_plain_integer
from .._support.messages import show
from ..recommend._base import BaseRecommender
from ..recommend._catalog_codec import ColumnType
from .files import id_type

_TRUTH_VALUES = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def typed_ids(texts: Sequence[str], like: Ids, flag: str, what: str) -> Sequence[int] | Sequence[str]:
    """Give ids the type of a model's."""
    if id_type(like) is str:
        return texts
    for text in texts:
        if not is_plain_integer(text):
            raise ValueError(
                f"{flag} {show(text)} is not a plain integer, but this model's {what} ids are integers."
            )
    return [int(text) for text in texts]


def catalog_options(args: Namespace, model: BaseRecommender) -> dict[str, Any]:
    """Translate --where, --max-per and --show."""
    asked = {"--where": args.where, "--max-per": args.max_per, "--show": args.show}
    catalog = model._fitted.model.catalog
    if catalog is None:
        if flag := next((flag for flag, value in asked.items() if value), None):
            raise ValueError(
                f"{flag} needs a catalogue, and the model has none. "
                "Give it one with parlearn update MODEL --catalog FILE."
            )
        return {}
    texts: dict[str, list[str]] = {}
    for column, text in args.where or ():
        texts.setdefault(model._fitted.catalog("where").name(column, "where"), []).append(text)
    where = {column: _wanted(column, catalog.types[column], each) for column, each in texts.items()}
    return {"where": where, "max_per": dict(args.max_per or ()), "show": args.show}


def _wanted(column: str, kind: int, texts: list[str]) -> Any:
    """Read one column's values, of which any may match, or its range."""
    if kind == ColumnType.TEXT or not any(".." in text for text in texts):
        return [_value(column, kind, text) for text in texts]
    if len(texts) > 1:
        raise ValueError(f"--where has a range for {show(column)}, so it cannot name that column again.")
    low, _, high = texts[0].partition("..")
    return slice(_value(column, kind, low), _value(column, kind, high))


def _value(column: str, kind: int, text: str) -> Any:
    if not text or kind in (ColumnType.TEXT, ColumnType.DATE):
        return text or None
    if kind != ColumnType.FLAG and pd.notna(number := pd.to_numeric(text, errors="coerce")):
        return number
    return _TRUTH_VALUES.get(text.lower(), text)  # the model refuses text, and names the column's type
