"""What the commands share: opening a model, reading a file against it, and checking an output path."""

import os
import tempfile
from argparse import Namespace
from pathlib import Path
from typing import Any

import pandas as pd

from .. import load
from .._arrays.ids import Ids
from .._tables.compression import check_suffix
from .._tables.folders import is_hidden
from ..recommend import read_catalog
from ..recommend._base import BaseRecommender
from .pictures import check_picture


def load_model(path: str, threads: int | None) -> BaseRecommender:
    """Open a trained model, to run on this command's threads rather than those that it was trained on."""
    model = load(path)
    if not isinstance(model, BaseRecommender):
        raise ValueError(
            f"{path} holds a {type(model).__name__}, which is not a recommender. "
            "This command needs a model from parlearn train; open this one in Python, with parlearn.load."
        )
    if not hasattr(model, "user_ids_"):
        raise ValueError(f"{path} holds a model that has not been trained.")
    model.set_params(n_jobs=threads)
    return model


def load_catalog(args: Namespace, item_ids: Ids) -> pd.DataFrame | None:
    """Read the file of --catalog, if there is one. Text ids stay text, even where they look like numbers."""
    if args.catalog is None:
        return None
    ids = str if id_type(item_ids) is str else None
    return read_catalog(args.catalog, id_type=ids, encoding=args.encoding, n_jobs=args.threads)


def id_type(ids: Ids) -> type[int] | type[str]:
    """Return whether a model's ids are integers or text."""
    return int if ids.dtype.kind == "i" else str


def reader_options(args: Namespace, model: BaseRecommender | None = None) -> dict[str, Any]:
    """Translate the reader's flags. With a model, ids take its types."""
    return {
        "user": args.user_column,
        "item": args.item_column,
        "value": args.value_column,
        "time": args.time_column,
        "event": args.event_column,
        "event_weights": args.event_weight and dict(args.event_weight),
        "ordered": args.ordered,
        "missing": args.missing,
        "duplicates": args.duplicates,
        "id_type": args.id_type if model is None else (id_type(model.user_ids_), id_type(model.item_ids_)),
        "header": args.header,
        "sep": args.sep,
        "quoting": args.quoting,
        "date_order": args.date_order,
        "decimal": args.decimal,
        "encoding": args.encoding,
        "n_jobs": args.threads,
        "verbose": not getattr(args, "quiet", True),
    }


def check_results(args: Namespace, *inputs: str) -> None:
    """Check the files of -o, --save-model and --plot."""
    check_table_output(args.output, *inputs)
    check_output(args.save_model, *inputs, may_stream=False)
    check_output(args.plot, *inputs, may_stream=False)
    if args.plot is not None:
        check_picture(args.plot)
    outputs = [name for name in (args.output, args.save_model, args.plot) if name is not None]
    if len({Path(name).expanduser().resolve() for name in outputs}) < len(outputs):
        raise ValueError("-o, --plot and --save-model must name different files.")


def check_table_output(output: str | None, *inputs: str) -> None:
    """Refuse what `check_output` does, and a format that cannot be written."""
    check_output(output, *inputs)
    if output is not None:
        check_suffix(Path(output))


def check_output(output: str | None, *inputs: str | None, may_stream: bool = True) -> None:
    """Refuse, before any work, an output that cannot be written or that is one of the inputs."""
    if output is None:
        return
    path = Path(output).expanduser()
    if path.is_dir() or output.endswith(os.sep):
        raise ValueError(f"The output {output!r} is a directory; name a file in it.")
    if path.exists() and not path.is_file():
        if may_stream:
            return
        raise ValueError(f"The output {output} is a device or a pipe, but it must be a regular file.")
    for name in filter(None, inputs):
        source = Path(name).expanduser()
        if path.exists() and source.exists() and path.samefile(source):
            raise ValueError(f"The output {output} would overwrite the input {name}; choose another name.")
        if source.is_dir() and path.resolve().parent == source.resolve() and not is_hidden(path.name):
            raise ValueError(
                f"The output {output} would be among the inputs in {name}; choose another folder."
            )
    try:
        # Outputs are written beside their place and then renamed, so it is the folder that must allow it.
        tempfile.TemporaryFile(dir=path.resolve().parent).close()
    except OSError as error:
        raise ValueError(f"Cannot write {output}: {error.strerror}.") from None
