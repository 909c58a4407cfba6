"""``parlearn evaluate``: a model's metrics, beside their baselines."""

import json
import math
from argparse import Namespace
from collections.abc import Mapping

from ..recommend import evaluate, read_interactions
from .files import load_model, reader_options
from .messages import warn_on_ranking


def run(args: Namespace) -> None:
    """Print the table, or the same figures as JSON."""
    model = load_model(args.model, args.threads)
    test = read_interactions(args.test, **reader_options(args, model))
    report = evaluate(model, test, k=args.k, min_value=args.min_value)
    print(json.dumps(_as_json(report), indent=2, allow_nan=False) if args.json else report, flush=True)
    warn_on_ranking(report)


def _as_json(value: object) -> object:
    """JSON has no NaN, so an undefined metric becomes null."""
    if isinstance(value, Mapping):
        return {name: _as_json(part) for name, part in value.items()}
    return None if isinstance(value, float) and not math.isfinite(value) else value
