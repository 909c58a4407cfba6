"""Write golden checkpoints, each after 3 passes of 8: ``python make_checkpoints.py v2/checkpoints``."""

import contextlib
import sys
from pathlib import Path

from parlearn._cli.demo_data import chosen_ratings
from parlearn.recommend import ImplicitALS, MatrixFactorization, RoBiRank, read_interactions


def stop(record, _):
    if record["iteration"] == 4:
        raise KeyboardInterrupt


folder = Path(sys.argv[1])
folder.mkdir()
events = chosen_ratings(40, 25, 8).to_frame()
events["time"] = events.index * 37 % 101
events.assign(user="u" + events.user.astype(str)).to_csv(folder / "events.csv", index=False)
for kind in (MatrixFactorization, ImplicitALS, RoBiRank):
    kind._progress = lambda _: contextlib.nullcontext(stop)
    model = kind(4, regularization=0.05, max_iter=8, random_state=0, checkpoint_interval=0)
    with contextlib.suppress(KeyboardInterrupt):
        model.set_params(checkpoint=folder / f"{kind._kind}.checkpoint")
        model.fit(read_interactions(folder / "events.csv"))
