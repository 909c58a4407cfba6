"""Reading the 10M problem from a CSV file with text ids, beside pandas."""

import tempfile
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import pandas as pd

from measure import Row, Settings, alternate, ratio_row
from parlearn.recommend import read_interactions
from problems import TEN_MILLION, generate

MOST_TIME = 1.3


def run(settings: Settings) -> list[Row]:
    """Hold our reader to the faster of two ways to encode ids with pandas' own parser."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "ratings.csv")
        _write(path, settings.scale)
        contenders: dict[str, Callable[[], int]] = {
            "ours": lambda: len(read_interactions(path)),
            "`factorize`": partial(_read_and_encode, path),
            "categories": partial(_read_and_encode, path, dtype={"user": "category", "item": "category"}),
        }
        if find_spec("pyarrow"):
            contenders["pyarrow"] = partial(_read_and_encode, path, engine="pyarrow")
        timings = alternate(contenders, settings.rounds)
    ours = timings["ours"]
    way = min(("`factorize`", "categories"), key=lambda name: timings[name].median)
    detail = f"{ours} against {timings[way]} with {way}; {ours.result:,} and {timings[way].result:,} rows"
    rows = [ratio_row("Reading: time over pandas'", ours, timings[way], detail, most=MOST_TIME)]
    if arrow := timings.get("pyarrow"):
        rows.append(ratio_row('The same, with `engine="pyarrow"`', ours, arrow, f"{ours} against {arrow}"))
    return rows


def _write(path: Path, scale: float) -> None:
    frame = generate(TEN_MILLION, scale).to_frame()
    rows = zip(*(frame[name].astype(int).tolist() for name in ("user", "item", "value")), strict=True)
    with path.open("w") as file:
        file.write("user,item,rating\n")
        file.writelines(f"u{user},i{item},{rating}\n" for user, item, rating in rows)


def _read_and_encode(path: Path, **options: Any) -> int:
    frame = pd.read_csv(path, **options)
    for name in ("user", "item"):
        if not isinstance(frame[name].dtype, pd.CategoricalDtype):
            pd.factorize(frame[name])
    return len(frame)
