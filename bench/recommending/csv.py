"""Reading a log with text ids, ratings and dates, beside Arrow's own parser."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from common.measure import THREADS, Comparison, Row, Settings, Timing, alternate, ratio_row
from common.memory import in_fresh_process, peak_bytes, reset_peak
from parlearn.recommend import read_interactions

MOST_TIME = 2
MOST_BYTES = 64
_ROWS = 5_000_000
_ROWS_AT_ONCE = 1_000_000
_ISO = "%Y-%m-%d %H:%M:%S"
# Each file's format for dates, and its further column.
_STYLES = {
    "plain": (_ISO, None),
    "quoted text": (_ISO, 'Soft, warm and "well made", as described'),
    "line breaks in quotes": (_ISO, "Soft and warm.\nArrived late, though."),
    "AM/PM dates": ("%m/%d/%Y %I:%M %p", None),
}


def run(settings: Settings) -> list[Row]:
    """Time two sizes and the awkward styles, and measure the peak memory."""
    pa.set_cpu_count(THREADS)
    n_rows, rows = round(_ROWS * settings.scale), []
    with tempfile.TemporaryDirectory() as folder:
        paths = {
            style: write_log(Path(folder, f"{at}.csv"), n_rows, style) for at, style in enumerate(_STYLES)
        }
        large = write_log(Path(folder, "large.csv"), 10 * n_rows, "plain")
        for size, path in ((n_rows, paths["plain"]), (10 * n_rows, large)):
            timings = alternate(
                {"ours": partial(_read, path), "Arrow": partial(_read_and_encode, path)}, settings.rounds
            )
            ours, arrow = timings.values()
            work = f"{size:,} rows: time over `read_csv` and `dictionary_encode`"
            rows.append(ratio_row(work, ours, arrow, Comparison(ours, arrow), most=MOST_TIME))
        timings = alternate({style: partial(_read, path) for style, path in paths.items()}, settings.rounds)
        plain, *others = (
            Timing([each / paths[style].stat().st_size for each in timings[style].seconds]) for style in paths
        )
        for style, per_byte in zip(list(paths)[1:], others, strict=True):
            detail = f"{timings[style]} for {paths[style].stat().st_size / 1e6:.0f} MB"
            rows.append(
                ratio_row(
                    f"With {style}: time a byte over the plain file's",
                    per_byte,
                    plain,
                    detail,
                    most=MOST_TIME,
                )
            )
        for path, size, what in (
            (paths["quoted text"], n_rows, " with quoted text"),
            (large, 10 * n_rows, ""),
        ):
            rows += in_fresh_process(partial(_memory, path, size, what), settings)
    return rows


def write_log(path: Path, n_rows: int, style: str) -> Path:
    """Write a year of events in order of time: 25 for each user and 125 for each item, with a long tail."""
    date_format, remark = _STYLES[style]
    random = np.random.default_rng(0)
    with path.open("wb") as file:
        file.write(b"user,item,rating,date" + (b",remark\n" if remark else b"\n"))
        for start in range(0, n_rows, _ROWS_AT_ONCE):
            rows = np.arange(start, min(start + _ROWS_AT_ONCE, n_rows))
            users, items = (
                pa.array((n_rows / mean * random.random(len(rows)) ** 2).astype(int)) for mean in (25, 125)
            )
            times = pa.array(1_700_000_000 + rows * 31_536_000 // n_rows, pa.timestamp("s"))
            dates = times.cast(pa.string()) if date_format == _ISO else pc.strftime(times, date_format)
            cells = [
                pc.binary_join_element_wise("user_", users.cast(pa.string()), ""),
                pc.binary_join_element_wise("SKU-", items.cast(pa.string()), ""),
                pa.array(random.integers(1, 11, len(rows)) / 2).cast(pa.string()),
                dates,
                *(['"' + remark.replace('"', '""') + '"'] if remark else []),
            ]
            lines = pc.binary_join_element_wise(pc.binary_join_element_wise(*cells, ","), "\n", "")
            file.write(lines.buffers()[2][: pc.sum(pc.binary_length(lines)).as_py()])
    return path


def _read(path: Path) -> int:
    return len(read_interactions(path, duplicates="last", n_jobs=THREADS))


def _read_and_encode(path: Path) -> int:
    table = pyarrow.csv.read_csv(path)
    return sum(len(table[name].dictionary_encode()) for name in ("user", "item"))


def _memory(path: Path, n_rows: int, what: str, _settings: Settings) -> list[Row]:
    before = reset_peak()
    data = read_interactions(path, duplicates="last", n_jobs=THREADS)
    peak = peak_bytes() - before
    ids = sum(
        pd.Series(each, dtype=object).memory_usage(deep=True) for each in (data.user_ids, data.item_ids)
    )
    per_row = (peak - ids) / n_rows
    work = f"{n_rows:,} rows{what}: peak bytes a row, beyond the ids"
    return [
        Row(
            work,
            f"{per_row:.0f}",
            f"{peak / 1e6:,.0f} MB in all",
            f"at most {MOST_BYTES}",
            per_row <= MOST_BYTES,
        )
    ]
