"""LatentDirichletAllocation, against planted topics and scikit-learn's inference, and ``parlearn topics``."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import sklearn.decomposition
import sklearn.feature_extraction.text
import sklearn.metrics
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import linear_sum_assignment

import parlearn
from parlearn._cli.main import main
from parlearn.decomposition import LatentDirichletAllocation
from parlearn.text import _corpus


def planted(n_documents=400, alpha=(0.2,) * 5, beta=0.05, n_words=300, length=60, seed=0):
    random = np.random.default_rng(seed)
    topics = random.dirichlet(np.full(n_words, beta), len(alpha))
    mixes = random.dirichlet(alpha, n_documents)
    return sp.csr_array(random.multinomial(length, mixes @ topics)), topics, mixes


def matched(model, topics):
    """The model's topic for each planted one, and the largest total variation between the two."""
    found = model.components_ / model.components_.sum(axis=1, keepdims=True)
    distances = np.abs(topics[:, None] - found).sum(axis=2) / 2
    rows, order = linear_sum_assignment(distances)
    return order, distances[rows, order].max()


@pytest.mark.parametrize("seed", range(3))
def test_planted_topics_and_mixes_are_found(seed):
    X, topics, mixes = planted(seed=seed)
    model = LatentDirichletAllocation(5, random_state=seed).fit(X)
    order, distance = matched(model, topics)
    assert distance < 0.08
    assert np.abs(model.transform(X)[:, order] - mixes).mean() < 0.04
    assert model.history_[-1]["loss"] < model.history_[0]["loss"]
    assert [record["iteration"] for record in model.history_] == list(range(10, model.n_iter_ + 1, 10))


def test_planted_priors_are_learned():
    alpha = np.array([0.6, 0.3, 0.1, 0.1])
    X, topics, _ = planted(1000, alpha, beta=0.03, n_words=600)
    model = LatentDirichletAllocation(4, learn_priors=True, max_iter=150, random_state=0).fit(X)
    assert_allclose(model.doc_topic_prior_[matched(model, topics)[0]], alpha, rtol=0.2)
    assert model.topic_word_prior_ == pytest.approx(0.03, rel=0.3)


@pytest.mark.parametrize(("n_topics", "prior"), [(5, None), (37, 0.5), (150, None)])
def test_inference_and_the_bound_are_scikit_learns(n_topics, prior):
    X = planted(60)[0]
    settings = {"doc_topic_prior": prior, "topic_word_prior": prior, "total_samples": 500}
    ours = LatentDirichletAllocation(n_topics, max_iter=50, random_state=0, **settings).fit(X)
    theirs = sklearn.decomposition.LatentDirichletAllocation(n_topics, max_iter=0, **settings).fit(X)
    theirs.components_, theirs.exp_dirichlet_component_ = ours.components_, ours.exp_dirichlet_component_
    assert_allclose(ours.transform(X, normalize=False), theirs.transform(X, normalize=False), atol=0.05)
    assert ours.score(X) == pytest.approx(theirs.score(X), rel=1e-5)
    assert ours.perplexity(X, sub_sampling=True) == pytest.approx(theirs.perplexity(X, True), rel=1e-4)


def test_a_word_that_no_likely_topic_has_still_counts():
    X = np.kron(np.eye(2), np.full((5, 3), 20))
    model = LatentDirichletAllocation(2, doc_topic_prior=1e-6, topic_word_prior=1e-6, random_state=0).fit(X)
    document = [[50, 50, 50, 1, 0, 0]]
    assert_allclose(np.sort(model.transform(document, normalize=False)[0]), [1, 150], atol=1e-3)
    assert np.isfinite(model.score(document))


@pytest.mark.parametrize(
    ("scale", "n_topics"), [(1, 5), (1, 200), (0.07, 5), (0.07, 200), (1.5, 200), (1e9, 2)]
)
def test_every_count_is_kept_whatever_its_size(scale, n_topics):
    X = planted(40)[0] * scale
    model = LatentDirichletAllocation(n_topics, max_iter=50, random_state=0).fit(X)
    expected = X.sum(axis=0)
    assert_allclose((model.components_ - model.topic_word_prior_).sum(axis=0), expected, rtol=2e-3, atol=1e-6)


def test_tf_idf_gives_the_planted_topics():
    X, _, mixes = planted(alpha=(0.05,) * 5)
    weights = sklearn.feature_extraction.text.TfidfTransformer().fit_transform(X)
    found = LatentDirichletAllocation(5, random_state=0).fit_transform(weights).argmax(axis=1)
    assert sklearn.metrics.adjusted_rand_score(mixes.argmax(axis=1), found) > 0.8


def test_batches_add_up_and_improve_the_topics():
    X, topics, _ = planted(1000)
    model = LatentDirichletAllocation(5, random_state=0).partial_fit(X[:100])
    before = matched(model, topics)[1]
    for first in range(100, 1000, 100):
        model.partial_fit(X[first : first + 100])
    assert matched(model, topics)[1] < before / 2
    assert model.n_batch_iter_ == 10
    assert_allclose((model.components_ - 0.2).sum(axis=0), X.sum(axis=0), atol=0.01)


@pytest.mark.parametrize("n_topics", [8, 160])
def test_many_blocks_give_the_same_bits_on_any_threads(n_topics):
    X = planted(5000, length=15, n_words=2000)[0]
    model = LatentDirichletAllocation(n_topics, learn_priors=True, max_iter=50, random_state=0)
    one, three = (model.set_params(n_jobs=n_jobs).fit(X).components_ for n_jobs in (1, 3))
    assert_array_equal(one, three)


def test_max_iter_counts_sweeps_from_fifty():
    X = planted(20)[0]
    sweeps = [
        LatentDirichletAllocation(3, max_iter=n, random_state=0).fit(X).n_iter_ for n in (1, 49, None, 53)
    ]
    assert sweeps[0] == sweeps[1] == sweeps[2] >= 50
    assert sweeps[3] == 53


def test_top_words():
    frame = pd.DataFrame([[9, 5, 0, 0], [0, 0, 4, 8]] * 5, columns=list("abcd"))
    model = LatentDirichletAllocation(2, random_state=0).fit(frame)
    assert sorted(model.top_words(n=2)) == [["a", "b"], ["d", "c"]]
    assert sorted(model.top_words(np.array(list("wxyz")), 1)) == [["w"], ["z"]]
    assert len(model.top_words(n=99)[0]) == 4
    with pytest.raises(ValueError, match="3 words"):
        model.top_words(list("abc"))
    with pytest.raises(TypeError, match="get_feature_names_out"):
        model.top_words(dict.fromkeys("abcd"))


def test_a_negative_count_is_named():
    X = np.ones((4, 3))
    model = LatentDirichletAllocation(2).fit(X)
    X[2, 1] = -1
    for method in (model.fit, model.partial_fit, model.transform, model.score):
        with pytest.raises(ValueError, match="row 2, column 1"):
            method(X)


SUBJECTS = [["goal", "match", "keeper", "striker"], ["flour", "butter", "oven", "crème"]]


@pytest.fixture
def corpus(tmp_path, monkeypatch):
    """Sixty lines that alternate between two subjects. The fifth is empty, and the last has no line end."""
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    lines = [
        f"It's the {', and '.join(random.choice(SUBJECTS[n % 2], 8)).title()} of 1999!" for n in range(60)
    ]
    lines[4] = ""
    Path("corpus.txt").write_bytes("\r\n".join(lines).encode())


def check_mixes(path):
    mixes = pd.read_csv(path)
    assert list(mixes) == ["line", "topic", "topic_0", "topic_1"]
    assert_array_equal(mixes["line"], np.arange(1, 61))
    assert mixes.iloc[4, 1:].isna().all()
    rest = mixes.drop(4)
    assert_array_equal(rest["topic"] == rest["topic"][0], rest.index % 2 == 0)
    assert_allclose(rest["topic_0"] + rest["topic_1"], 1, atol=1e-3)


def printed_topics(text):
    return sorted(sorted(line.split()[2:]) for line in text.splitlines()[1:])


@pytest.mark.usefixtures("corpus")
def test_the_command_prints_topics_and_writes_mixes(capsys, monkeypatch):
    monkeypatch.setattr(_corpus, "PIECE_CHARS", 7)  # cuts lines, and their two-character ends
    assert main(["topics", "corpus.txt", "-k", "2", "-o", "mixes.csv", "--save-model", "model"]) == 0
    out, err = capsys.readouterr()
    assert printed_topics(out) == sorted(map(sorted, SUBJECTS))
    assert "Left out 5 stop words" in err
    check_mixes("mixes.csv")
    assert sorted(map(sorted, parlearn.load("model").top_words(n=4))) == printed_topics(out)
    assert main(["predict", "model", "corpus.txt", "-o", "again.csv"]) == 0
    assert Path("again.csv").read_text() == Path("mixes.csv").read_text()


@pytest.mark.usefixtures("corpus")
def test_stop_words_can_be_chosen():
    def words(*flags):
        assert main(["topics", "corpus.txt", "-k", "2", "--save-model", "model", *flags]) == 0
        return set(parlearn.load("model").feature_names_in_)

    Path("stop.txt").write_text("Goal\nOVEN, flour")
    everything = words("--stop-words", "none")
    assert everything - words() == {"it's", "the", "and", "of", "1999"}
    assert everything - words("--stop-words", "stop.txt") == {"goal", "oven", "flour"}
    assert words("--stop-words", "stop.txt", "--stop-words", "english") == words() - {"goal", "oven", "flour"}
    assert words("--stop-words", "none", "--max-share", "0.9") == words()


@pytest.mark.usefixtures("corpus")
def test_the_picture_keeps_words_as_text():
    pytest.importorskip("matplotlib")
    Path("odd.txt").write_text("$\\frac$ <b> $\\frac$\n" * 5)
    assert main(["topics", "odd.txt", "-k", "2", "--no-tokenize", "--plot", "topics.svg"]) == 0
    assert "&lt;b&gt;" in Path("topics.svg").read_text()


@pytest.mark.usefixtures("corpus")
@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("corpus.txt -k 9", "only 8 words"),
        ("corpus.txt -k 2 --min-documents 99", "No word of corpus.txt is left"),
        ("corpus.txt -k 2 -o corpus.txt", "would overwrite"),
        ("corpus.txt -k 2 --stop-words french", "french"),
        ("one.txt -k 2", "a line of its own"),
    ],
)
def test_the_command_names_a_mistake(flags, cause, capsys):
    Path("one.txt").write_text("goal match flour")
    assert main(["topics", *flags.split()]) == 2
    assert cause in capsys.readouterr().err


@pytest.mark.usefixtures("corpus")
def test_the_command_on_three_ranks(launch):
    command = [
        sys.executable,
        "-m",
        "parlearn",
        "topics",
        "corpus.txt",
        "-k",
        "2",
        "-o",
        "mixes.csv",
        "--mpi",
    ]
    done = subprocess.run([*launch(3), *command], capture_output=True, text=True, timeout=120, check=False)
    assert done.returncode == 0, done.stderr
    assert printed_topics(done.stdout) == sorted(map(sorted, SUBJECTS))
    check_mixes("mixes.csv")
