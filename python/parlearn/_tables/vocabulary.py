"""The usual names of the columns of events and of edges.

Both are pairs of ids with a value and a time, so the code calls their roles user, item, value and time.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

_KEYS = "id,ids,idx,key,no,number,code"

ROW_NUMBER_NAMES = {"", "unnamed0", "index", "indexlevel0"}
ID_NAME = re.compile(r".*(?:[\W_][iI][dD]|[a-z]I[dD])|[iI][dD]")


class Vocabulary(NamedTuple):
    """How one kind of pair is spoken of."""

    nouns: dict[str, str]  # each role's option, and its word in messages
    usual_names: dict[
        str, list[set[str]]
    ]  # for each role, tiers; an earlier one wins: user_id over user_name
    row: str  # what a row holds
    comments: str  # the characters that start one
    shares_ids: bool  # both columns draw on one set of ids

    def named_roles(self, names: Sequence[str]) -> set[str]:
        """List the roles for which ``names`` hold a usual name."""
        keys = set(map(simplify, names))
        return {role for role, tiers in self.usual_names.items() if any(keys & tier for tier in tiers)}


def simplify(name: str) -> str:
    """Drop a column name's case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", name).casefold()


def _spell(nouns: str, endings: str) -> set[str]:
    return {noun + ending for noun in nouns.split() for ending in endings.split(",")}


def _id_names(main: str, others: str) -> list[set[str]]:
    return [_spell(main, _KEYS), _spell(main, ",s"), _spell(others, _KEYS), _spell(others, ",s")]


def _end_names(words: str, marks: str) -> list[set[str]]:
    nodes = "node nodeid vertex id user userid person name author character gene protein"
    return [
        _spell(words, _KEYS + ",nodeid,userid"),
        _spell(words, ",s,node,vertex,user"),
        _spell(nodes, marks),
    ]


_EVENT_NAMES = {
    "user": [
        *_id_names(
            "user", "customer cust client visitor member reviewer buyer shopper listener reader player"
        ),
        {"uid", "username", "customername"},
        {"sessionid", "session", "accountid", "personid", "profileid"},
    ],
    "item": [
        *_id_names("item", "product movie film book song track article game video anime recipe business"),
        {"iid", "sku", "asin", "isbn", "stockcode", "contentid"},
        {"artistid", "artist", "albumid", "album"},
        {"itemname", "productname", "trackname", "artistname", "title"},
    ],
    "value": [
        {"rating", "ratings", "value"},
        {"score", "stars", "overall", "weight", "prediction", "bookrating", "starrating", "userrating"},
        {"count", "counts", "plays", "playcount", "quantity", "qty", "clicks", "views", "purchases", "hours"},
    ],
    "time": [
        {"timestamp", "ts", "unixtime", "epoch", "datetime", "unixreviewtime"},
        {"date", "createdat", "ratedat", "eventtime", "orderdate", "invoicedate", "purchasedate"},
        {"time"},
    ],
}
_EDGE_NAMES = {
    "user": _end_names("source src from u origin sender rater follower", "1,a,from"),
    "item": _end_names("target tgt dst dest destination to v receiver recipient ratee followee", "2,b,to"),
    "value": [
        {"weight", "weights", "edgeweight", "w"},
        {"sign", "value", "rating", "score", "strength", "similarity", "affinity", "trust", "count"},
    ],
    "time": [*_EVENT_NAMES["time"], {"t", "year"}],
}

EVENTS = Vocabulary({role: role for role in _EVENT_NAMES}, _EVENT_NAMES, "one user and one item", "#", False)
EDGES = Vocabulary(
    {"user": "source", "item": "target", "value": "weight", "time": "time"},
    _EDGE_NAMES,
    "one edge",
    "#%",
    True,
)
