"""LDA on two ranks of one thread, against one process of one thread."""

import numpy as np

from common.measure import Comparison, Row, Settings, Timing, ratio_row
from many_machines.rank_fits import fit_on_ranks, require_mpi
from parlearn.decomposition import LatentDirichletAllocation
from topics.corpora import newsgroups, wikipedia

LEAST_SPEEDUP = 1.6
MOST_GAP = 0.005
_SWEEPS = 100


def run(settings: Settings) -> list[Row]:
    """Time each fit by its own history, which leaves out starting the job."""
    require_mpi()
    rows = []
    for name, X in (
        ("20 newsgroups", newsgroups(settings)),
        ("A quarter of Wikipedia", wikipedia(settings, 4)),
    ):
        alone, spread = [], []
        for seed in range(settings.rounds):
            model = LatentDirichletAllocation(50, max_iter=_SWEEPS, random_state=seed, n_jobs=1)
            spread.append(fit_on_ranks([model], [X[::2], X[1::2]])[0].history_[-1])
            alone.append(model.fit(X).history_[-1])
        one, two = (Timing([record["seconds"] for record in side]) for side in (alone, spread))
        expected, found = (-float(np.mean([record["loss"] for record in side])) for side in (alone, spread))
        detail = Comparison(two, one, f"50 topics, {_SWEEPS} sweeps")
        rows += [
            ratio_row(f"{name}: 2 ranks", one, two, detail, least=LEAST_SPEEDUP),
            Row(
                f"{name}: joint log-likelihood of a token",
                f"{found:.4f}",
                Comparison(peer=f"{expected:.4f}", note="the mean over the seeds"),
                f"within {MOST_GAP:.1%}",
                abs(found / expected - 1) <= MOST_GAP,
            ),
        ]
    return rows
