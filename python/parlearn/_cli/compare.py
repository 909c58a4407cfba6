"""``parlearn compare``: several models on the same held-out events, beside the baselines."""

import json
import math
from argparse import Namespace
from contextlib import nullcontext

import pandas as pd

from ..recommend import compare, read_interactions
from ..recommend._report import METRICS, format_figure, format_table, format_time, metric_title
from .arguments import COMPARED
from .evaluate import as_json
from .files import load_catalog, reader_options
from .html_report.page import Report
from .messages import count, note, show_warning
from .models import make_estimator


def run(args: Namespace) -> None:
    """Print a table with the best lists first, or the same figures as JSON."""

    def announce(name: str, split: int) -> None:
        if not args.quiet:
            note(f"Split {split + 1} of {args.n_splits}: training {name}.")

    models = {name: make_estimator(name, args) for name in args.model or COMPARED}
    if args.catalog is not None and args.report is None:
        raise ValueError("--catalog gives the titles in a report, so it needs --report.")
    page = None if args.report is None else Report(args)
    with page.reading() if page else nullcontext():
        data = read_interactions(args.data, **reader_options(args))
    catalog = load_catalog(args, data.item_ids)
    table = compare(
        models,
        data,
        k=args.k,
        n_splits=args.n_splits,
        test_size=args.test_size,
        by=args.split,
        users=args.users,
        exclude_seen=not args.include_seen,
        min_value=args.min_value,
        random_state=args.seed,
        on_fit=announce,
        on_fitted=page.on_fitted if page else None,
    ).sort_values("ndcg", ascending=False, kind="stable")
    if page:
        written = page.write(data, table.attrs["by"], table.attrs["cuts"], catalog, table)
        if not args.quiet:
            note(written)
    if args.json:
        figures = {**table.attrs, "k": args.k, "users": args.users, "models": table.to_dict("index")}
        print(json.dumps(as_json(figures), indent=2, allow_nan=False), flush=True)
    else:
        print(_as_text(table, args), flush=True)
    if table["ndcg"].isna().all():
        show_warning(f"With --users {args.users}, no user has a relevant test item, so no list is measured.")


def _as_text(table: pd.DataFrame, args: Namespace) -> str:
    metrics = [metric for metric in METRICS if metric in table]
    lines = [["", *(metric_title(metric, args.k) for metric in metrics), "fit seconds"]]
    for name, row in table.iterrows():
        defined = row.dropna()
        seconds = "-" if math.isnan(row["fit_seconds"]) else f"{row['fit_seconds']:.2f}"
        lines.append([str(name), *(format_figure(defined.get(metric)) for metric in metrics), seconds])
        lines.append(
            ["  std. error", *(format_figure(defined.get(f"{metric}_se")) for metric in metrics), ""]
        )
    held_out = {
        "time": f"the windows of time from {', '.join(map(format_time, table.attrs['cuts']))}",
        "last": f"each user's last event or basket, {count(args.n_splits, 'time')}",
        "random": count(args.n_splits, "random share"),
    }[table.attrs["by"]]
    return f"{format_table(lines)}\n{args.users} users: {table['n_users'].iloc[0]:,}; held out: {held_out}"
