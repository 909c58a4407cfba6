"""``parlearn evaluate``: a model's metrics, beside their baselines."""

import json
import math
from argparse import Namespace
from collections.abc import Mapping
from typing import Any

import pandas as pd

from ..recommend import evaluate, read_interactions
from .files import load_model, reader_options
from .messages import show_warning


def run(args: Namespace) -> None:
    """Print the table, or the same figures as JSON."""
    model = load_model(args.model, args.threads)
    test = read_interactions(args.test, **reader_options(args, model))
    report = evaluate(model, test, k=args.k, exclude_seen=not args.include_seen, min_value=args.min_value)
    print(json.dumps(as_json(report), indent=2, allow_nan=False) if args.json else report, flush=True)
    warn_on_ranking(report)


def warn_on_ranking(report: Mapping[str, Any]) -> None:
    """Point out ranking metrics that are undefined, say nothing of the model, or are below a baseline's."""
    known = report["known"]
    if not report["n_ranked_users"]:
        new = " of a new pair" if report["exclude_seen"] and report["seen_pairs"] else ""
        show_warning(f"No test value{new} counts as relevant, so the ranking metrics are undefined.")
        return
    if not known["n_ranked_users"]:
        show_warning("No ranked user has a history, so the figures are those of the popular items alone.")
        return
    rivals = {name: figures["ndcg"] for name, figures in known["baselines"].items() if "ndcg" in figures}
    ndcg, best = known["ndcg"], max(rivals, key=rivals.__getitem__)
    if ndcg >= rivals[best]:
        return
    if "rmse" in report:
        cause = (
            "it is trained to predict ratings, not which items a user will choose. For lists, train with "
            "--model robirank."
        )
    elif rivals[best] - ndcg < known["standard_errors"]["ndcg"]:
        cause = "the gap is less than a standard error, but the model shows no gain over that baseline."
    elif ndcg >= rivals["popularity"]:
        cause = "it does worse than listing what is popular now. It counts old events as much as new ones."
    else:
        cause = (
            "it does worse than listing the most popular items. The data may show too little of each "
            "user's taste, or the settings may not suit it."
        )
    whose = " for known users" if report["cold"]["n_ranked_users"] else ""
    show_warning(
        f"The model's NDCG@{report['k']}{whose} ({ndcg:.4f}) is below {best.replace('_', ' ')}'s "
        f"({rivals[best]:.4f}): {cause}"
    )


def as_json(value: object) -> object:
    """JSON has no NaN and no dates, so an undefined metric becomes null, and a date text."""
    if isinstance(value, Mapping):
        return {name: as_json(part) for name, part in value.items()}
    if isinstance(value, list):
        return list(map(as_json, value))
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value.isoformat() if isinstance(value, pd.Timestamp | pd.Timedelta) else value
