"""The topics of ``parlearn topics``, as text and as a picture."""

from typing import Any, NamedTuple

import numpy as np

from .messages import count, printable
from .pictures import new_figure

# Relevance (Sievert and Shirley, 2014) is log p(word | topic) - (1 - lambda) log p(word).
_LAMBDA = 0.6
_MAX_DRAWN = 30
_MAX_BARS = 15
_PANELS_ACROSS = 5


class Topic(NamedTuple):
    """What is shown of a topic."""

    number: int
    share: float  # of the corpus's words
    words: list[str]
    probabilities: list[float]


def topics_of(model: Any, n_words: int) -> list[Topic]:
    """Describe the topics, the largest first. Words that are common in all of them are ranked lower."""
    components = model._fitted.components
    beta, names = model.topic_word_prior_, model.feature_names_in_
    background = (1 - _LAMBDA) * np.log(components.sum(axis=0))
    sizes = np.maximum(components.sum(axis=1) - beta * len(names), 0)
    topics = []
    for number in np.argsort(-sizes, kind="stable").tolist():
        row = components[number]
        held = np.flatnonzero(row >= beta + 0.5)
        best = held[np.argsort(background[held] - np.log(row[held]), kind="stable")[:n_words]]
        words = [printable(word) for word in names[best]]
        topics.append(Topic(number, sizes[number] / sizes.sum(), words, (row[best] / row.sum()).tolist()))
    return topics


def as_table(topics: list[Topic]) -> str:
    """Give a line for each topic."""
    lines = (f"{each.number:5}  {each.share:6.1%}  {' '.join(each.words) or '(empty)'}" for each in topics)
    return "\n".join(["topic   share  words", *lines])


def draw(path: str, title: str, topics: list[Topic]) -> None:
    """Draw a panel for each of the largest topics, with a bar for each word."""
    drawn = topics[:_MAX_DRAWN]
    title = f"{printable(title)}: {count(len(topics), 'topic')}"
    if len(drawn) < len(topics):
        title += f", of which these are the {len(drawn)} largest"
    across = min(len(drawn), _PANELS_ACROSS)
    down = -(-len(drawn) // across)
    n_bars = min(_MAX_BARS, max(1, *(len(topic.words) for topic in drawn)))
    with new_figure(path, title) as figure:
        figure.set_size_inches(max(5, 2.7 * across), 0.7 + down * (0.7 + 0.17 * n_bars))
        figure.supxlabel("the word's share of the topic", fontsize=9)
        for place, topic in enumerate(drawn):
            axes = figure.add_subplot(down, across, place + 1)
            words = [word if len(word) <= 18 else word[:17] + "\u2026" for word in topic.words[:n_bars]]
            axes.barh(range(len(words)), topic.probabilities[:n_bars], color=f"C{place % 10}")
            axes.set_yticks(range(len(words)), words)
            axes.set_ylim(n_bars - 0.4, -0.6)
            axes.set_title(f"topic {topic.number}: {topic.share:.1%} of the text", fontsize=9)
            axes.locator_params(axis="x", nbins=3)
            axes.xaxis.set_major_formatter(lambda value, _: f"{100 * value:g}%")
            axes.tick_params(axis="x", labelsize=7)
