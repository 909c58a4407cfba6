"""The published ways to split and score each data set, for any recommender."""

import lzma
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from common.measure import Settings
from parlearn.recommend import Interactions, evaluate, read_interactions

Sequences = Sequence[Sequence[int]]


class Protocol(NamedTuple):
    """Training events, and the figures of a model that was fitted on them."""

    train: Interactions
    measure: Callable[[Any], dict[str, float]]


def online_retail(settings: Settings) -> Protocol:
    """Take purchases as events without values, and score the customers who return after 2011-11-12."""
    rows = pd.read_csv(settings.find("online-retail/*.csv*"), parse_dates=["InvoiceDate"])
    rows = rows[rows["CustomerID"].notna() & (rows["Quantity"] > 0)]
    data = Interactions(rows["CustomerID"].astype(int), rows["StockCode"], times=rows["InvoiceDate"])
    train, test = data.split(by="time", at="2011-11-12")

    def measure(model: Any) -> dict[str, float]:
        return {
            name: evaluate(model, test, exclude_seen=exclude_seen)["known"]["ndcg"]
            for name, exclude_seen in (("NDCG@10, new items", True), ("NDCG@10, repeats counted", False))
        }

    return Protocol(train, measure)


def leave_last_out(settings: Settings, folder: str) -> Protocol:
    """Train without each user's last two items, and give all but the last as the history."""
    sequences = [line[1:] for line in _lines(settings, f"{folder}/sequences.txt.xz")]
    train = _ordered([items[:-2] for items in sequences])
    return Protocol(train, partial(_next_item, sequences, 10, True))


def diginetica(settings: Settings) -> Protocol:
    """Ask what follows each prefix of a test session, which may be a repeat."""
    train = _ordered(_lines(settings, "diginetica/train_sessions.txt.xz"))
    return Protocol(train, partial(_next_item, _lines(settings, "diginetica/test_cases.txt.xz"), 20, False))


def published_split(settings: Settings, folder: str) -> Protocol:
    """Read the split of the NGCF and LightGCN papers."""
    train, test = (
        Interactions(*_pairs([line[1:] for line in lines], [line[0] for line in lines]))
        for lines in (_lines(settings, f"{folder}/{part}.txt.xz") for part in ("train", "test"))
    )
    return Protocol(train, lambda model: {"Recall@20": evaluate(model, test, k=20)["recall"]})


def held_out_fifth(settings: Settings, pattern: str, by: Any) -> Protocol:
    """Score the known users of a data set that has no published split."""
    train, test = read_interactions(settings.find(pattern)).split(0.2, by=by, random_state=0)
    return Protocol(train, lambda model: {"NDCG@10": evaluate(model, test)["known"]["ndcg"]})


def yoochoose(settings: Settings) -> Protocol:
    """Ask what follows each prefix of the last day's sessions."""
    train, test = (
        pd.read_csv(settings.find(f"yoochoose-100k/{part}.tsv.xz"), sep="\t").sort_values(
            "Time", kind="stable"
        )
        for part in ("train_full", "test")
    )
    sessions = test.groupby("SessionId")["ItemId"].agg(list)
    cases = [items[:end] for items in sessions for end in range(2, len(items) + 1)]
    data = Interactions(train["SessionId"], train["ItemId"], times=train["Time"])
    return Protocol(data, partial(_next_item, cases, 20, False))


def _next_item(cases: Sequences, k: int, exclude_seen: bool, model: Any) -> dict[str, float]:
    """Score the last item of each case, given those before it."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Left out .* unknown to the model")
        lists = model.recommend_for_each([items[:-1] for items in cases], n=k, exclude_seen=exclude_seen)
    targets = np.array([items[-1] for items in cases])
    ranks = lists["rank"].to_numpy()[lists["item"].to_numpy() == targets[lists["user"].to_numpy()]]
    gains = {"HR": np.ones(len(ranks)), "NDCG": 1 / np.log2(1 + ranks), "MRR": 1 / ranks}
    return {f"{name}@{k}": float(gain.sum()) / len(cases) for name, gain in gains.items()}


def _lines(settings: Settings, pattern: str) -> list[list[int]]:
    with lzma.open(settings.find(pattern), "rt") as lines:
        return [[int(word) for word in line.split()] for line in lines]


def _pairs(sequences: Sequences, users: Sequence[int]) -> tuple[Any, Any]:
    lengths = [len(items) for items in sequences]
    return np.repeat(users, lengths), np.array([item for items in sequences for item in items])


def _ordered(sequences: Sequences) -> Interactions:
    return Interactions(*_pairs(sequences, range(len(sequences))), ordered=True)
