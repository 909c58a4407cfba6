"""WordRank's defaults beside gensim's skip-gram, on 16 million tokens of Wikipedia."""

import lzma
import re
import tempfile
from itertools import count
from pathlib import Path
from typing import Any

from common.measure import THREADS, Comparison, Row, Settings, alternate, ratio_row
from common.memory import in_fresh_process, peak_bytes, reset_peak
from common.peers import require
from parlearn.text import WordRank

DIMENSIONS = 100


def run(settings: Settings) -> list[Row]:
    """Train both from one text file, with a new seed each round, and score both with gensim."""
    return in_fresh_process(_measure, settings)


def _measure(settings: Settings) -> list[Row]:
    models = require("gensim.models")
    pairs = settings.find("word-eval/wordsim353.tsv")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        corpus = _write_corpus(settings.find("enwiki-2015/wiki_AA.txt.xz"), folder / "corpus.txt")
        halves = _write_halves(settings.find("word-eval/questions-words.txt.xz"), folder)
        ours: list[Any] = []
        theirs: list[Any] = []
        peaks: list[int] = []

        def word_rank() -> None:
            reset_peak()
            model = WordRank(DIMENSIONS, random_state=len(ours), n_jobs=THREADS).fit(corpus)
            peaks.append(peak_bytes())
            ours.append(models.KeyedVectors(DIMENSIONS))
            ours[-1].add_vectors(list(model.vocabulary_), model.vectors_)

        def skip_gram() -> None:
            # `corpus_file` is its quickest input, since no thread then waits for Python.
            options = {"sg": 1, "window": 10, "epochs": 5, "sample": 1e-4, "seed": len(theirs)}
            peer = models.Word2Vec(
                corpus_file=str(corpus), vector_size=DIMENSIONS, workers=THREADS, **options
            )
            theirs.append(peer.wv)

        times = alternate({"parlearn": word_rank, "gensim": skip_gram}, settings.rounds)
        own, peer = ([_scores(vectors, pairs, halves) for vectors in side] for side in (ours, theirs))

    detail = Comparison(times["parlearn"], times["gensim"])
    return [
        _score_row("WordSim-353, Spearman", "similarity", own, peer, ".3f", 0.70),
        _score_row("Google analogies", "all", own, peer, ".1%", 0.35),
        _score_row("The half of them that chose the settings", "even", own, peer, ".1%"),
        _score_row("The other half", "odd", own, peer, ".1%", 0.35),
        ratio_row("Whole run, in gensim's time", times["parlearn"], times["gensim"], detail, most=0.5),
        Row(
            "Peak memory",
            f"{max(peaks) / 1e9:.2f} GB",
            Comparison(note="the whole process"),
            "under 3 GB",
            max(peaks) < 3e9,
        ),
    ]


def _write_corpus(source: Path, path: Path) -> Path:
    with lzma.open(source, "rt", encoding="utf-8") as lines, path.open("w") as corpus:
        for line in lines:
            if not line.startswith(("<doc", "</doc")) and (words := re.findall("[a-z]+", line.lower())):
                print(*words, file=corpus)
    return path


def _write_halves(source: Path, folder: Path) -> dict[str, Path]:
    """Deal the questions to two files in turn. Both keep every section's heading."""
    lines = lzma.decompress(source.read_bytes()).decode().splitlines(keepends=True)
    halves = {"even": folder / "even.txt", "odd": folder / "odd.txt"}
    for parity, path in enumerate(halves.values()):
        numbers = count()
        path.write_text("".join(line for line in lines if line[0] == ":" or next(numbers) % 2 == parity))
    return halves


def _scores(vectors: Any, pairs: Path, halves: dict[str, Path]) -> dict[str, float]:
    right, asked = {}, {}
    for name, path in halves.items():
        total = vectors.evaluate_word_analogies(path)[1][-1]
        right[name], asked[name] = len(total["correct"]), len(total["correct"]) + len(total["incorrect"])
    return {
        "similarity": vectors.evaluate_word_pairs(pairs)[1].statistic,
        "all": sum(right.values()) / sum(asked.values()),
        **{name: right[name] / asked[name] for name in halves},
    }


def _score_row(
    work: str,
    key: str,
    own: list[dict[str, float]],
    peer: list[dict[str, float]],
    style: str,
    least: float | None = None,
) -> Row:
    """Judge the mean over the seeds."""

    def summary(runs: list[dict[str, float]]) -> tuple[float, str]:
        values = [scores[key] for scores in runs]
        mean = sum(values) / len(values)
        return mean, f"{mean:{style}} ({min(values):{style}} to {max(values):{style}})"

    mean, measured = summary(own)
    detail = Comparison(peer=summary(peer)[1])
    if least is None:
        return Row(work, measured, detail)
    return Row(work, measured, detail, f"at least {least:{style}}", mean >= least)
