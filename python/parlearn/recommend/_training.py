"""A recommender's ``fit``, in one process or on the ranks of a communicator."""

from __future__ import annotations

from numbers import Integral
from typing import TYPE_CHECKING, Any

from .. import _core
from .._group import Group
from .._parameters import as_flag, thread_request
from .._tables.event_input import as_arguments, as_held_out, as_interactions
from ._catalog_codec import encode_catalog
from ._fitted import Fitted, indices_in, own_tables, to_core, view_beside
from ._parts import Part

if TYPE_CHECKING:
    from ._base import BaseRecommender
    from ._factors import FactorRecommender


def fit_alone(estimator: BaseRecommender, X: Any, y: Any, validation: Any, catalog: Any) -> Fitted:
    """Train in this process."""
    data = as_interactions(X, y, n_jobs=estimator.n_jobs)
    estimator._check_values(data, "training")
    start = estimator._warm_start()
    users, items = own_tables(data, (start.users, start.items) if start else None)
    table = None if catalog is None else encode_catalog(catalog, items.id_map)
    held_out = None
    if validation is not None:
        events = as_held_out(validation)
        estimator._check_values(events, "validation")
        indices = indices_in(users, items, events)
        held_out = _core.Interactions(*indices, events._values, users.id_map, items.id_map)
    if start and start.share and not start.share.gathered:
        start.require_whole("a warm start", "or pass comm again")
    with estimator._progress() as on_progress:
        model = getattr(_core, f"fit_{estimator._kind}")(
            to_core(data, users, items),
            estimator._options_for(data),
            held_out,
            None if start is None else start.model,
            estimator._checkpoint_request(),
            thread_request(estimator.n_jobs),
            on_progress,
        )
    estimator._check_model(model)
    fitted = Fitted(model, data._matrix_shape)
    return fitted if table is None else estimator._with_catalog(fitted, table)


def fit_together(
    estimator: FactorRecommender, X: Any, y: Any, validation: Any, catalog: Any, group: Group, gather: bool
) -> Fitted:
    """Train one model on the parts of all ranks."""
    with group.together("fit"), group.warning_once():
        group.require_same(
            {"The estimator": type(estimator).__name__, "Having a catalog": catalog is not None}
        )
        gather, n_jobs, options = (
            as_flag(gather, "gather"),
            thread_request(estimator.n_jobs),
            estimator._options(),
        )
        checkpoint = estimator._checkpoint_request(is_shown=group.rank == 0)
        first_seed = group.gather(options.random_state)[0]
        if not isinstance(estimator.random_state, Integral):
            options.random_state = first_seed
        part = Part(X, y, group)
        estimator._check_values(part.data, "training")
        start = estimator._warm_start()
        users, items = own_tables(part.data, (start.users, start.items) if start else None)
        held_part = held_out = None
        if any(group.gather(validation is not None)):
            held_part = Part(*as_arguments(validation), group)
            estimator._check_values(held_part.data, "validation")
            held_out = view_beside(users, items, held_part.data)
        events, start_model = to_core(part.data, users, items), None if start is None else start.model
        with estimator._progress(is_shown=group.rank == 0) as on_progress:
            model, n_repeats, n_held_repeats = _core.fit_parts(
                group.enter_core(),
                events,
                options,
                held_out,
                start_model,
                checkpoint,
                part.duplicates,
                gather,
                n_jobs,
                on_progress,
            )
        part.warn_of_repeats(n_repeats)
        if held_part:
            held_part.warn_of_repeats(n_held_repeats)
        estimator._check_model(model, group.gather)
        fitted = Fitted(model, part.data._matrix_shape, part.n_rows - n_repeats, group)
        if catalog is None:
            return fitted
        return estimator._with_catalog(fitted, encode_catalog(catalog, model.item_ids))
