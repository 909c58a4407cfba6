"""Ranking items that have no event: `AutoRecommender` beside TF-IDF cosine, and a ridge to ALS factors."""

import lzma
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge
from sklearn.preprocessing import normalize

from common.clicks import implicit_als
from common.measure import THREADS, Comparison, Row, Settings
from parlearn.recommend import AutoRecommender, Interactions

LEAST_GAIN = 1.05
LENGTH = 10
# The best of a few on validation cuts of both data sets.
ALS_OPTIONS = {"regularization": 30.0, "alpha": 10.0}
RIDGE_PENALTY = 1.0

Lists = NDArray[np.int64]


class Launch(NamedTuple):
    """Events as rows of a user, an item and perhaps a time; each item's text; and the items to rank."""

    past: pd.DataFrame
    future: pd.DataFrame
    texts: list[str]
    new: NDArray[np.int64]


def run(settings: Settings) -> list[Row]:
    """Rank the new items for each user who has a past and went on to like one of them."""
    return [
        measure("Online Retail's launches", retail_launches(settings)),
        measure("citeulike-t, a fifth of the items", citeulike_fifth(settings)),
    ]


def retail_launches(settings: Settings) -> Launch:
    """Cut 120 days before the end. The new items were first sold after that."""
    rows = pd.read_csv(settings.find("online-retail/*.csv*"), parse_dates=["InvoiceDate"])
    rows = rows[rows["CustomerID"].notna() & (rows["Quantity"] > 0)]
    users, items = (pd.factorize(rows[name])[0] for name in ("CustomerID", "StockCode"))
    events = pd.DataFrame({"user": users, "item": items, "time": rows["InvoiceDate"].to_numpy()})
    is_past = events["time"] < events["time"].max() - pd.Timedelta(days=120)
    titles = rows["Description"].groupby(items).first().tolist()
    return Launch(events[is_past], events[~is_past], titles, np.setdiff1d(items, items[is_past]))


def citeulike_fifth(settings: Settings) -> Launch:
    """Hold out every event of a random fifth of the articles."""
    libraries, counts, vocabulary = (
        lzma.decompress(settings.find(f"citeulike-t/{name}.dat.xz").read_bytes()).decode().splitlines()
        for name in ("users", "mult", "vocabulary")
    )
    pairs = [(user, int(item)) for user, line in enumerate(libraries) for item in line.split()[1:]]
    events = pd.DataFrame(pairs, columns=["user", "item"])
    bags = ((entry.split(":") for entry in line.split()[1:]) for line in counts)
    texts = ["".join(f"{vocabulary[int(word)]} " * int(count) for word, count in bag) for bag in bags]
    new = np.flatnonzero(np.random.default_rng(0).permutation(len(texts)) % 5 == 0)
    is_new = events["item"].isin(new)
    return Launch(events[~is_new], events[is_new], texts, new)


def measure(name: str, launch: Launch) -> Row:
    """Score the three rankings by NDCG."""
    n_users = 1 + max(launch.past["user"].max(), launch.future["user"].max())
    past, future = (_likes(part, (n_users, len(launch.texts))) for part in (launch.past, launch.future))
    users = np.flatnonzero((past.getnnz(axis=1) > 0) & (future[:, launch.new].getnnz(axis=1) > 0))
    relevant = future[users][:, launch.new].toarray()
    ours = _ndcg(_our_lists(launch, users), relevant)
    cosine, ridge = (_ndcg(_best(scores), relevant) for scores in _baseline_scores(launch, past, users))
    gain = ours / max(cosine, ridge)
    return Row(
        f"{name}: NDCG@{LENGTH} over the better baseline's",
        f"{gain:.3f}",
        Comparison(f"{ours:.4f}", f"TF-IDF cosine {cosine:.4f}, ridge to ALS factors {ridge:.4f}"),
        f"at least {LEAST_GAIN}",
        gain >= LEAST_GAIN,
    )


def _our_lists(launch: Launch, users: NDArray[np.int64]) -> Lists:
    events = Interactions(launch.past["user"], launch.past["item"], times=launch.past.get("time"))
    catalog = pd.DataFrame({"text": launch.texts}).rename_axis("item")
    model = AutoRecommender(n_jobs=THREADS, random_state=0).fit(events, catalog=catalog)
    lists = model.recommend(users, LENGTH, among=launch.new)
    return np.searchsorted(launch.new, lists["item"].to_numpy()).reshape(len(users), LENGTH)


def _baseline_scores(launch: Launch, past: Any, users: NDArray[np.int64]) -> tuple[Any, Any]:
    features = TfidfVectorizer(sublinear_tf=True).fit_transform(launch.texts)
    cosines = (normalize(past[users] @ features) @ features[launch.new].T).toarray()
    known = np.flatnonzero(past.getnnz(axis=0))
    user_factors, item_factors = implicit_als(past[:, known], **ALS_OPTIONS)
    estimates = Ridge(RIDGE_PENALTY).fit(features[known], item_factors).predict(features[launch.new])
    return cosines, user_factors[users] @ estimates.T


def _likes(events: pd.DataFrame, shape: tuple[int, int]) -> Any:
    counts = sp.csr_matrix((np.ones(len(events), np.float32), (events["user"], events["item"])), shape)
    return counts.sign()


def _best(scores: Any) -> Lists:
    return np.argsort(-scores, axis=1, kind="stable")[:, :LENGTH]


def _ndcg(lists: Lists, relevant: Any) -> float:
    discounts = 1 / np.log2(np.arange(LENGTH) + 2)
    ideal = np.cumsum(discounts)[np.minimum(relevant.sum(axis=1), LENGTH).astype(int) - 1]
    return float(np.mean(np.take_along_axis(relevant, lists, axis=1) @ discounts / ideal))
