"""``parlearn demo``: the train and recommend commands, on a generated file."""

import tempfile
from argparse import Namespace
from pathlib import Path

from .._tables.writer import write_frames
from . import recommend, train
from .arguments import parse
from .demo_data import chosen_ratings, with_times
from .messages import note


def run(args: Namespace) -> None:
    """Work in a temporary folder, showing each command as a user would type it."""
    note("These ratings are generated, not real. Their files are temporary.")
    data = chosen_ratings(1_000, 400, 20)
    threads = [] if args.threads is None else ["--threads", str(args.threads)]
    with tempfile.TemporaryDirectory(prefix="parlearn-demo-") as folder:
        paths = {name: str(Path(folder, name)) for name in ("ratings.csv", "ratings.model")}
        write_frames([with_times(data).rename(columns={"value": "rating"})], paths["ratings.csv"])
        for command, line in (
            (train, "train ratings.csv -o ratings.model --test-size 0.2"),
            (recommend, f"recommend ratings.model --user {data.user_ids[0]}"),
        ):
            note(f"\n$ parlearn {line}")
            command.run(parse([paths.get(word, word) for word in line.split()] + threads))
