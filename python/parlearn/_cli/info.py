"""``parlearn info``: what a model file holds, or how the library was built."""

import os
from argparse import Namespace
from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from .. import _core, load, show_config
from .._support.messages import show_some
from ..linear_model._base import LinearEstimator
from ..recommend._report import format_figure, format_table
from .cluster_summary import by_size
from .files import id_type

_FITTED_ATTRIBUTES = {
    "features": "n_features_in_",
    "feature names": "feature_names_in_",
    "node ids": "node_ids_",
    "classes": "classes_",
    "singular values": "singular_values_",
    "reconstruction error": "reconstruction_err_",
    "rank": "rank_",
    "intercept": "intercept_",
    "chosen alpha": "alpha_",
    "duality gap": "dual_gap_",
    "solver that ran": "solver_",
    "inertia": "inertia_",
    "iterations": "n_iter_",
    "eigenvalues": "eigenvalues_",
    "suggested clusters": "suggested_n_clusters_",
    "converged": "converged_",
}


def run(args: Namespace) -> None:
    """Print one fact a line."""
    if args.model is None:
        show_config()
        return
    model = load(args.model)
    facts: dict[str, object] = {"model": type(model).__name__}
    if hasattr(model, "user_ids_"):
        for name, ids in (("users", model.user_ids_), ("items", model.item_ids_)):
            facts[name] = f"{len(ids):,} ({'integer' if id_type(ids) is int else 'text'} ids)"
        held = model._served.model
        facts["histories"] = (
            f"the file holds each user's items ({held.n_events:,} events)" if held.has_events else "left out"
        )
        if held.catalog is not None:
            facts["catalogue"] = f"{len(held.catalog.ids):,} items; {show_some(list(held.catalog.types))}"
        if hasattr(model, "item_factors_"):
            facts["n_factors"] = model.item_factors_.shape[1]
        if hasattr(model, "n_neighbors"):
            facts["n_neighbors"] = model.n_neighbors
        if hasattr(model, "solver_"):
            facts["solver"] = model.solver_
        facts |= {
            name: ", ".join(value) or "none" if isinstance(value, list) else value
            for name, value in model.best_params_.items()
        }
        if stage := _core.ModelFile(os.path.expanduser(args.model)).checkpoint_stage:
            facts["checkpoint"] = _progress(stage, model.history_)
    else:
        facts |= {"trained": _is_fitted(model), **_fitted_facts(model), **model.get_params()}
    width = max(map(len, facts))
    for name, value in facts.items():
        print(f"{name:{width}}  {as_text(value)}")
    if signals := describe_signals(model):
        print(f"\n{signals}")


def describe_signals(model: Any) -> str:
    """Tabulate what each signal of a blend does. It is empty for other models, and if none was measured."""
    signals = getattr(model, "signals_", None)
    if signals is None or signals["ndcg"].isna().all():
        return ""
    lines = [["signal", "inner ndcg@10", "part in the blend"]]
    for name, row in signals.sort_values("part", ascending=False, kind="stable").iterrows():
        part = f"{row['part']:.0%}" if row["used"] else "left out"
        lines.append([name, format_figure(row.dropna().get("ndcg")), part])
    lines.append(["blend", format_figure(signals.attrs["blend"]["ndcg"]), ""])
    return format_table(lines)


def _progress(stage: str, history: list[dict[str, Any]]) -> str:
    if stage == "finished":
        return stage
    return f"unfinished, after pass {sum(record['stage'] == stage for record in history):,} of the {stage}"


def _fitted_facts(model: Any) -> dict[str, object]:
    """Describe the training data of a model under scikit-learn's names, and what was found in it."""
    facts: dict[str, object] = {}
    if hasattr(model, "labels_"):
        order, sizes = by_size(model.labels_[model.labels_ >= 0])
        facts["rows"] = f"{len(model.labels_):,}"
        facts["clusters"] = f"{len(order):,}"
        facts["cluster sizes"] = show_some(sizes[order].tolist())
    elif hasattr(model, "embedding_"):
        facts["rows"] = f"{len(model.embedding_):,}"
    elif hasattr(model, "n_samples_fit_"):
        facts["rows"] = f"{model.n_samples_fit_:,}"
    if hasattr(model, "vocabulary_"):
        facts["words"] = f"{len(model.vocabulary_):,}"
        facts["commonest"] = show_some(list(model.vocabulary_))
        facts["tokens"] = f"{model.n_tokens_:,} ({model.counts_.sum():,} of these words)"
    if hasattr(model, "components_"):
        facts["components"] = len(model.components_)
    if hasattr(model, "explained_variance_ratio_"):
        facts["variance explained"] = f"{model.explained_variance_ratio_.sum():.1%}"
    if isinstance(model, LinearEstimator) and _is_fitted(model):
        facts["coefficients"] = f"{model.coef_.size:,} ({np.count_nonzero(model.coef_):,} not zero)"
    for name, attribute in _FITTED_ATTRIBUTES.items():
        if (value := getattr(model, attribute, None)) is not None:
            facts[name] = value
    return facts


def as_text(value: object) -> str:
    """Write a setting or a finding briefly."""
    if isinstance(value, float | np.floating):
        return f"{value:.4g}"
    if not isinstance(value, list | np.ndarray):
        return str(value)
    if all(isinstance(part, list | np.ndarray) for part in value[:1]):
        return f"{len(value):,} rows"
    parts = value if isinstance(value, list) else value.tolist()
    return show_some([float(f"{part:.4g}") if isinstance(part, float) else part for part in parts])


def _is_fitted(model: object) -> bool:
    try:
        check_is_fitted(model)
    except NotFittedError:
        return False
    return True
