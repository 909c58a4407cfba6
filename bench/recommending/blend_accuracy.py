"""`AutoRecommender` at default settings on each published protocol, and its time beside `RoBiRank`'s."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from common.measure import THREADS, Comparison, Row, Settings, timed
from parlearn.recommend import AutoRecommender, RoBiRank
from recommending import protocols


class Work(NamedTuple):
    """A data set, and for each of its metrics our target and the best figure of another model."""

    name: str
    load: Callable[[Settings], protocols.Protocol]
    metrics: dict[str, tuple[float | None, str]]


WORKS = (
    Work(
        "Online Retail",
        protocols.online_retail,
        {
            "NDCG@10, new items": (0.150, "decayed EASE 0.119"),
            "NDCG@10, repeats counted": (0.375, "the user's own counts 0.358"),
        },
    ),
    Work(
        "Amazon Beauty",
        partial(protocols.leave_last_out, folder="amazon-beauty"),
        {"HR@10": (0.102, "SASRec 0.092, published"), "NDCG@10": (0.063, "SASRec 0.053, published")},
    ),
    Work(
        "Diginetica",
        protocols.diginetica,
        {"HR@20": (0.550, "GCE-GNN 0.542, published"), "MRR@20": (0.195, "GCE-GNN 0.190, published")},
    ),
    Work(
        "MovieLens 1M in order",
        partial(protocols.leave_last_out, folder="ml-1m-seq"),
        {"HR@10": (0.300, "SASRec 0.318, published"), "NDCG@10": (0.178, "SASRec 0.190, published")},
    ),
    Work(
        "Gowalla",
        partial(protocols.published_split, folder="gowalla"),
        {"Recall@20": (0.192, "ChebyCF 0.194, published")},
    ),
    Work(
        "Yelp2018",
        partial(protocols.published_split, folder="yelp2018"),
        {"Recall@20": (0.0735, "NESCL 0.0743, published")},
    ),
    Work(
        "MovieLens 100K, by time",
        partial(protocols.held_out_fifth, pattern="ml-100k/u.data*", by="time"),
        {"NDCG@10": (None, "")},
    ),
    Work(
        "Last.fm",
        partial(protocols.held_out_fifth, pattern="lastfm-2k/user_artists.dat*", by="random"),
        {"NDCG@10": (None, "")},
    ),
    Work("Yoochoose", protocols.yoochoose, {"HR@20": (None, ""), "MRR@20": (None, "")}),
)


def run(settings: Settings) -> list[Row]:
    """Fit both models once on each data set. Neither sees anything of a test set."""
    return [row for work in WORKS for row in _measure(work, work.load(settings))]


def _measure(work: Work, protocol: protocols.Protocol) -> list[Row]:
    ours, factors = (
        timed(partial(kind(n_jobs=THREADS, random_state=0).fit, protocol.train))
        for kind in (AutoRecommender, RoBiRank)
    )
    figures = protocol.measure(ours.result)
    rows = []
    for metric, (least, other) in work.metrics.items():
        target, met = ("", None) if least is None else (f"at least {least}", figures[metric] >= least)
        rows.append(
            Row(f"{work.name}: {metric}", f"{figures[metric]:.4f}", Comparison(peer=other), target, met)
        )
    signals = ours.result.signals_
    blend, best = signals.attrs["blend"], signals["ndcg"].idxmax()
    lead = (blend["ndcg"] - signals["ndcg"][best]) / blend["standard_error"]
    ratio = ours.median / factors.median
    return [
        *rows,
        Row(
            f"{work.name}: lead over the best signal on validation data, in standard errors",
            f"{lead:+.1f}",
            Comparison(
                f"{blend['ndcg']:.3f}",
                f"{signals['ndcg'][best]:.3f}",
                f"NDCG@10; the best signal is `{best}`",
            ),
            "at least -1",
            lead >= -1,
        ),
        Row(
            f"{work.name}: time over default `RoBiRank`'s",
            f"{ratio:.2f}x",
            Comparison(ours, factors),
            "at most 1x",
            ratio <= 1,
        ),
    ]
