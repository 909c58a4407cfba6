"""LDA on 20 newsgroups, beside tomotopy."""

from common.measure import Row, Settings
from topics.beside_tomotopy import LEAST_SPEED, compare
from topics.corpora import newsgroups


def run(settings: Settings) -> list[Row]:
    """Compare at each number of topics."""
    return [row for k in LEAST_SPEED for row in compare("20 newsgroups", newsgroups(settings), k, settings)]
