"""Write golden checkpoints from the middle of a search: ``python make_searches.py v1/searches``."""

import contextlib
import json
import sys
from pathlib import Path

from parlearn._cli.demo_data import chosen_ratings
from parlearn.recommend import ImplicitALS, MatrixFactorization, RoBiRank, read_interactions


def stop(record, _):
    if record["iteration"] == 45:
        raise KeyboardInterrupt


folder = Path(sys.argv[1])
folder.mkdir()
events = chosen_ratings(350, 60, 12).to_frame()
events["value"] = 3 ** events["value"]
events["time"] = events.index * 37 % 101
events.to_csv(folder / "events.csv.gz", index=False)
data, chosen = read_interactions(folder / "events.csv.gz"), {}
for kind in (MatrixFactorization, ImplicitALS, RoBiRank):
    chosen[kind._kind] = kind(4, random_state=0).fit(data).best_params_
    kind._progress = lambda _: contextlib.nullcontext(stop)
    path = folder / f"{kind._kind}.checkpoint"
    with contextlib.suppress(KeyboardInterrupt):
        kind(4, random_state=0, checkpoint=path, checkpoint_interval=0).fit(data)
(folder / "settings.json").write_text(json.dumps(chosen, indent=1) + "\n")
