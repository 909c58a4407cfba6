"""LDA on articles of Wikipedia, beside tomotopy."""

from common.measure import Row, Settings
from topics.beside_tomotopy import compare
from topics.corpora import wikipedia


def run(settings: Settings) -> list[Row]:
    """At 1,000 topics the peer is given a quarter of the articles, which take it minutes."""
    return [
        *compare("Wikipedia", wikipedia(settings), 50, settings),
        *compare("A quarter of Wikipedia", wikipedia(settings, 4), 1000, settings),
    ]
