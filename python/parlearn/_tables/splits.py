"""Choosing the events to hold out."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._group import Gather, Group, alone
from .._parameters import draw_seed
from .ids import Codes

Seed = int | np.random.Generator | np.random.RandomState | None


def held_out(
    users: Codes,
    times: NDArray[Any] | None,
    test_size: float,
    by: str,
    random_state: Seed,
    group: Group | None,
) -> NDArray[np.bool_]:
    """Mark the test events, as `Interactions.split` describes."""
    if by not in ("random", "user", "time"):
        raise ValueError(f"by must be 'random', 'user' or 'time', not {by!r}.")
    gather: Gather = group.gather if group else alone
    rank = group.rank if group else 0
    if group:
        group.require_same({"test_size": test_size, "by": by})
    rng = np.random.default_rng([draw_seed(random_state), rank] if rank else draw_seed(random_state))
    n_events = len(users)
    sizes = gather(n_events)
    total = sum(sizes)
    in_test = np.zeros(n_events, bool)
    if by == "user":
        counts = np.bincount(users)
        n_test = np.minimum(_test_count(test_size, counts), np.maximum(counts - 1, 0))
        order = rng.permutation(n_events)
        order = order[np.argsort(users[order], kind="stable")]
        runs = np.column_stack([n_test, counts - n_test]).ravel()
        in_test[order] = np.repeat(np.tile([True, False], len(counts)), runs)
    else:
        wanted = min(int(_test_count(test_size, total)), total)
        if group and by == "time" and times is not None:
            n_own = _count_latest(np.sort(times), wanted, group)
        else:
            n_own = wanted * sum(sizes[: rank + 1]) // max(total, 1) - wanted * sum(sizes[:rank]) // max(
                total, 1
            )
        in_test[n_events - n_own :] = True
        if by == "random":
            rng.shuffle(in_test)
        elif times is None:
            raise ValueError("Splitting by time needs times, and these interactions have none.")
        else:
            in_test[np.argsort(times, kind="stable")] = in_test.copy()
    if sum(gather(np.count_nonzero(in_test))) in (0, total):
        raise ValueError(
            f"Splitting {total:,} events with test_size={test_size} and by={by!r} leaves one side empty."
        )
    return in_test


def _count_latest(times: NDArray[Any], wanted: int, group: Group) -> int:
    """Count this rank's sorted times that are among the ``wanted`` latest. Later ranks win ties."""
    low, high = 0, len(times)  # the cut lies between
    while middles := sorted(
        middle for own in group.gather(times[low:high][(high - low) // 2 :][:1]) for middle in own
    ):
        pivot = middles[len(middles) // 2]
        first, last = int(times.searchsorted(pivot, "left")), int(times.searchsorted(pivot, "right"))
        later, equal = np.array(group.gather((len(times) - last, last - first))).T
        if later.sum() > wanted:
            low = last
        elif later.sum() + equal.sum() < wanted:
            high = first
        else:
            n_ties = wanted - later.sum() - equal[group.rank + 1 :].sum()
            return len(times) - last + int(np.clip(n_ties, 0, last - first))
    return 0


def _test_count(test_size: object, total: Any) -> Any:
    if isinstance(test_size, Integral):
        if int(test_size) >= 1 and not isinstance(test_size, bool):
            return int(test_size)
    elif isinstance(test_size, Real) and 0 < float(test_size) < 1:
        return np.maximum(np.floor(float(test_size) * total + 0.5), 1).astype(np.int64)
    raise ValueError(f"test_size must be a share between 0 and 1 or a positive integer, not {test_size!r}.")
