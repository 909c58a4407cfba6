"""The usual names of the columns of events and of edges.

Both are pairs of ids with a value and a time, so the code calls their roles user, item, value and time.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

_KEYS = "id,ids,idx,key,no,nr,num,number,nummer,code"

ROW_NUMBER_NAMES = {"", "unnamed0", "index", "indexlevel0"}
ID_NAME = re.compile(r".*(?:[\W_][iI][dD]|[a-z]I[dD])|[iI][dD]")


class Vocabulary(NamedTuple):
    """The option names, column names and wording for one kind of pair: events or edges."""

    nouns: dict[str, str]  # each role's option, and its word in messages
    usual_names: dict[str, list[set[str]]]  # tiers; an earlier one wins, as user_id does over user_name
    row: str  # what a row holds
    comments: str  # the characters that start one
    shares_ids: bool  # both columns draw on one set of ids

    def named_roles(self, names: Sequence[str]) -> set[str]:
        """List the roles for which ``names`` hold a usual name."""
        keys = set(map(normalize_name, names))
        return {role for role, tiers in self.usual_names.items() if any(keys & tier for tier in tiers)}

    def counts(self, name: str) -> bool:
        """Return whether values under this name add up."""
        return normalize_name(name) in _COUNT_NAMES


@lru_cache(maxsize=1024)
def normalize_name(name: str) -> str:
    """Drop a column name's case, spaces and punctuation, and a type such as ``:token``."""
    return re.sub(r":(?:token|float|int|str|string)(?:_seq)?$|[\W_]", "", name).casefold()


def _spell(nouns: str, endings: str) -> set[str]:
    return {noun + ending for noun in nouns.split() for ending in endings.split(",")}


def _id_names(main: str, others: str) -> list[set[str]]:
    tiers = (
        [_spell(nouns, _KEYS) | _spell("id", nouns.replace(" ", ",")), _spell(nouns, ",s")]
        for nouns in (main, others)
    )
    return [tier for pair in tiers for tier in pair]


def _end_names(words: str, marks: str) -> list[set[str]]:
    nodes = "node nodeid vertex id user userid person name author character gene protein"
    return [
        _spell(words, _KEYS + ",nodeid,userid"),
        _spell(words, ",s,node,vertex,user"),
        _spell(nodes, marks),
    ]


# Values under these names add up.
_COUNT_NAMES = {
    *_spell("count play click view purchase listen visit stream download order unit hour minute", "s"),
    *_spell("play click view purchase listen visit stream download order watch event", "count,counts"),
    *_spell("n num total", "plays,clicks,views,purchases,listens,visits,orders,events"),
    *_spell("count quantity qty frequency freq playtime watchtime hoursplayed timesplayed", ""),
    *_spell("click clicked isclick viewed played watched purchased bought", ""),
    *_spell("menge anzahl quantité quantite cantidad quantidade quantità aantal 数量 количество", ""),
}
# Columns with these names are no users or items, unless the caller says so.
ORDER_NAMES = _spell(
    "order invoice transaction receipt basket review bestellung commande pedido", "," + _KEYS
)
NOT_ID_NAMES = ORDER_NAMES | _spell(
    "price unitprice amount total revenue cost position rank age year country description", ""
)
NOT_ITEM_NAMES = _spell("session", "," + _KEYS)
NOT_USER_NAMES = _spell("category brand genre department aisle", "," + _KEYS)
# Dates in the life of a user or an item, which do not say when an event happened.
NOT_TIME_NAME = re.compile(r"birth|^dob$|sign(?:ed)?up|regist|join(?:ed|date)|release|publi[sc]|expir")
_EVENT_NAMES = {
    "user": [
        *_id_names(
            "user", "customer cust client visitor member reviewer buyer shopper listener reader player"
        ),
        {"uid", "username", "customername"},
        *_id_names(
            "account person profile subscriber viewer guest student",
            "kunde kunden benutzer nutzer utilisateur usuario usuário cliente utente klant gebruiker "
            "用户 ユーザー пользователь",
        ),
        {"householdkey", *_spell("userpseudo fullvisitor anonymous household cookie", "id")},
        {"sessionid", "session"},
    ],
    "item": [
        *_id_names("item", "product movie film book song track article game video anime recipe business"),
        {"iid", "sku", "asin", "isbn", "stockcode", "contentid"},
        *_id_names(
            "artist album", "artikel produkt produit producto produto prodotto artículo articulo 商品 товар"
        ),
        {"title", *_spell("item product track artist movie book game", "name,title")},
        {"aid", "parentasin", *_spell("venue place poi restaurant hotel listing app news course", "id")},
    ],
    "value": [
        {"rating", "ratings", "value"},
        {
            *_spell("score stars overall prediction liking liked like label grade preference", ""),
            *_spell(
                "relevance strength confidence bewertung note nota valoración valoracion 评分 оценка", ""
            ),
            *_spell("book movie item product review star user my", "rating,score"),
        },
        {"weight", *_COUNT_NAMES},  # beside a quantity, it may be that of a parcel
    ],
    "time": [
        {"timestamp", "ts", "unixtime", "epoch", "datetime", "unixreviewtime"},
        _spell("event order invoice purchase transaction", "timestamp"),
        {"date", "createdat", "ratedat", *_spell("event order invoice purchase transaction", "date,time")},
        {"time"},
    ],
    "event": [_spell("event action behavior behaviour interaction", ",type,name,kind")],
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
