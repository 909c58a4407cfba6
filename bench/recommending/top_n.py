"""Every user's top 10, with seen items masked, beside implicit."""

from functools import partial

import pandas as pd

from common.measure import Comparison, Row, Settings, alternate, ratio_row
from common.peers import ImplicitLists
from common.problems import list_model, ten_million

LEAST_SPEED = 7


def run(settings: Settings) -> list[Row]:
    """Time both on the same factors, and compare their lists."""
    train = ten_million(settings.scale).train
    model = list_model(settings.scale)
    implicit = ImplicitLists(model, train)
    by_rating = partial(model.recommend, among=model.item_ids_)  # with no popularity term, like the peer
    peer, ours = alternate({"implicit": implicit.recommend, "ours": by_rating}, settings.rounds).values()
    theirs = pd.DataFrame({"user": train.user_ids.repeat(10), "item": train.item_ids[peer.result.ravel()]})
    shared = len(ours.result.merge(theirs.drop_duplicates())) / len(ours.result)
    detail = Comparison(ours, peer, f"BLAS threads: {implicit.blas_threads}; {shared:.2%} of the items agree")
    return [ratio_row("Top 10: speed over implicit's", peer, ours, detail, least=LEAST_SPEED)]
