"""``parlearn evaluate``: a model's metrics, beside their baselines."""

import json
import math
from argparse import Namespace
from collections.abc import Mapping
from typing import Any

from ..recommend import evaluate, read_interactions
from .files import load_model, reader_options
from .messages import show_warning


def run(args: Namespace) -> None:
    """Print the table, or the same figures as JSON."""
    model = load_model(args.model, args.threads)
    test = read_interactions(args.test, **reader_options(args, model))
    report = evaluate(model, test, k=args.k, min_value=args.min_value)
    print(json.dumps(_as_json(report), indent=2, allow_nan=False) if args.json else report, flush=True)
    warn_on_ranking(report)


def warn_on_ranking(report: Mapping[str, Any]) -> None:
    """Point out ranking metrics that are undefined, or below popularity's."""
    ndcg, popular = report["ndcg"], report["baselines"]["popularity"]["ndcg"]
    if not report["n_ranked_users"]:
        show_warning("No test value counts as relevant, so the ranking metrics are undefined.")
    elif ndcg < popular:
        cause = (
            "it is trained to predict ratings, not which items a user will choose. For lists, train with "
            "--model robirank."
            if "rmse" in report
            else "it does worse than listing the most popular items. The data may show too little of each "
            "user's taste, or the settings may not suit it."
        )
        show_warning(
            f"The model's NDCG@{report['k']} ({ndcg:.4f}) is below popularity's ({popular:.4f}): {cause}"
        )


def _as_json(value: object) -> object:
    """JSON has no NaN, so an undefined metric becomes null."""
    if isinstance(value, Mapping):
        return {name: _as_json(part) for name, part in value.items()}
    return None if isinstance(value, float) and not math.isfinite(value) else value
