"""Generated ratings."""

import numpy as np

from .. import _core
from .._arrays.ids import drop_unused
from .._events.interactions import Interactions
from .._support.parameters import Seed, as_integer, draw_seed, thread_request


def make_ratings(
    n_users: int, n_items: int, n_ratings: int, *, random_state: Seed = 0, n_jobs: int | None = None
) -> Interactions:
    """Generate ratings from 1 to 5, with the skewed activity of real ones.

    A rating is 3.55 + a user bias (sd 0.4) + an item bias (sd 0.45) + a rank-32 signal (sd 0.6) + noise
    (sd 0.7), rounded. Activity is log-normal, with sigma 1.1 for users and 1.7 for items.

    Parameters
    ----------
    n_users, n_items : int
        Ids are the integers below these. One that draws no rating is not in the result.
    n_ratings : int
        The number of distinct pairs.
    random_state : int, Generator, RandomState or None, default=0
        The same seed gives the same ratings on any number of threads.
    n_jobs : int, optional
        The number of threads. The default is every usable core.

    Returns
    -------
    Interactions
        In shuffled order.
    """
    users, items, values = _core.make_ratings(
        as_integer(n_users, "n_users"),
        as_integer(n_items, "n_items"),
        as_integer(n_ratings, "n_ratings"),
        draw_seed(random_state),
        thread_request(n_jobs),
    )
    return Interactions._from_encoded(
        drop_unused(users, np.arange(n_users, dtype=np.int64)),
        drop_unused(items, np.arange(n_items, dtype=np.int64)),
        values,
        None,
    )
