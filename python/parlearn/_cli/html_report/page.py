"""Collecting the report's parts while a command runs, and writing the page."""

import re
import warnings
from argparse import Namespace
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import resources
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from ... import __version__
from ..._tables.description import recording
from ..._tables.writer import replacing
from ...recommend import Interactions, evaluate
from ...recommend._report import format_figure, format_time
from ..files import check_output
from ..messages import count, warning_text
from . import lists, scores
from .timeline import Times, timeline_of

_UNPRINTABLE = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff]")


class Report:
    """Call `reading` round the reader, `add_split` and `add_model` for the held-out events, then `write`."""

    def __init__(self, args: Namespace) -> None:
        """Refuse, before any work, a page that could not be written."""
        self._args, self._k = args, getattr(args, "k", 10)
        if getattr(args, "mpi", False):
            raise ValueError("--report needs every user's events in one process, so it cannot go with MPI.")
        if Path(args.report).suffix.lower() not in (".html", ".htm"):
            raise ValueError(f"--report {args.report} must end in .html.")
        check_output(args.report, args.data, may_stream=False)
        for name in ("output", "checkpoint", "like", "catalog"):
            other = getattr(args, name, None)
            if other and Path(other).expanduser().resolve() == Path(args.report).expanduser().resolve():
                raise ValueError(f"--report and --{name} must name different files.")
        self._description: list[str] = []
        self._warnings: list[str] = []
        self._held_out_times: list[Times] = []
        self._n_held_out: list[int] = []
        self._sample: lists.Sample | None = None
        self._evaluations: dict[str, Mapping[str, Any]] = {}
        self._tiers: dict[str, list[float]] = {}
        self._examples: dict[str, list[lists.Example]] = {}
        self._signals: dict[str, pd.DataFrame] = {}

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Keep what the reader says and warns of. It is still shown."""
        show = warnings.showwarning

        def keep(message: Warning | str, *source: Any) -> None:
            self._warnings.append(warning_text(message, self._args.command))
            show(message, *source)

        with warnings.catch_warnings(), recording(self._description):
            warnings.showwarning = keep  # type: ignore[assignment]
            yield

    def add_split(self, train: Interactions, test: Interactions) -> None:
        """Note what is held out. The first split is the one whose lists are examined."""
        if self._sample is None:
            min_value = getattr(self._args, "min_value", None)
            self._sample = lists.Sample(train, test, not self._args.include_seen, min_value)
        self._n_held_out.append(test._n_occurrences)
        if test._times is not None:
            self._held_out_times.append(test._times)

    def add_model(self, name: str, model: Any, evaluation: Mapping[str, Any]) -> None:
        """Take what is needed of a model of the first split, so that the model can be freed."""
        self._evaluations[name] = evaluation
        if self._sample is not None and len(self._sample.users):
            self._tiers[name] = self._sample.listed_tiers(model, self._k)
            self._examples[name] = self._sample.examples(model, self._k)
        if (signals := getattr(model, "signals_", None)) is not None and signals["ndcg"].notna().any():
            self._signals[name] = signals.sort_values("part", ascending=False, kind="stable")

    def on_fitted(self, name: str, split: int, model: Any, train: Interactions, test: Interactions) -> None:
        """Follow `compare`."""
        if split == len(self._n_held_out):
            self.add_split(train, test)
        if split == 0:
            args = self._args
            evaluation = evaluate(
                model, test, args.k, exclude_seen=not args.include_seen, min_value=args.min_value
            )
            self.add_model(name, model, evaluation)

    def write(
        self,
        data: Interactions,
        by: str,
        cuts: list[Any],
        catalog: pd.DataFrame | None,
        comparison: pd.DataFrame | None = None,
    ) -> str:
        """Write the page, and return a note about it. ``comparison`` pools the figures of several splits."""
        known, cold = (scores.of_evaluations(self._evaluations, users) for users in ("known", "cold"))
        if comparison is None:
            main = known if known.n_users or not cold.n_users else cold
        else:
            main = scores.of_comparison(comparison, self._evaluations, self._args.users)
        shown = next(
            (row.name for row in main.rows if not row.is_baseline and row.name in self._examples), ""
        )
        times = data._times
        page = _template().render(
            version=__version__,
            command=self._args.command,
            file_name=Path(self._args.data).resolve().name,
            data=data,
            n_rows=data._n_occurrences,
            description=self._description,
            warnings=self._warnings,
            by=by,
            cuts=[format_time(cut) for cut in cuts],
            n_held_out=self._n_held_out,
            timeline=None if times is None else timeline_of(times, self._held_out_times, is_cut=by == "time"),
            k=self._k,
            include_seen=self._args.include_seen,
            main=main,
            known=known,
            cold=cold,
            sample=self._sample,
            tiers=self._tiers,
            signals=self._signals,
            shown=shown,
            examples=self._examples.get(shown, []),
            titles=lists.titles_of(catalog),
        )
        with replacing(Path(self._args.report).expanduser()) as file:
            file.write(_UNPRINTABLE.sub(lambda found: repr(found[0])[1:-1], page).encode())
        private = (
            " It shows a few users' ids and histories, so share it as you would the data." if shown else ""
        )
        return f"Wrote the report to {self._args.report}.{private}"


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {
        "figure": format_figure,
        "counted": count,
        "number": "{:,}".format,
        "percent": lambda share: f"{share:.1%}" if 0 < share < 0.0995 else f"{share:.0%}",
        "place": "{:.2f}%".format,
    }
    return environment.from_string(resources.files(__package__).joinpath("page.html").read_text("utf-8"))
