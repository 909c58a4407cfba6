"""WordRank as an estimator, its files, and ``parlearn embed-words``."""

import itertools
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from awkward import check_ctrl_c_stops, check_spoiled_files_are_refused, exit_code_in_fork
from gensim.models import KeyedVectors
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from topics import purity, topic_sentences, write_sentences

import parlearn
from parlearn import _core
from parlearn._cli.main import main
from parlearn.text import WordRank

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
SENTENCES = topic_sentences()


def quick(n_factors=8, **parameters):
    return WordRank(n_factors, **{"max_iter": 2, "random_state": 0} | parameters)


@pytest.fixture(scope="module")
def model():
    return WordRank(20, random_state=0).fit(SENTENCES)


@pytest.fixture
def corpus(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_sentences(Path("corpus.txt"), SENTENCES)


def test_the_defaults_learn_topics(model):
    assert purity(model) > 0.99
    assert (model.vectors_.shape, model.vectors_.dtype, model.n_tokens_) == ((60, 20), np.float32, 7200)
    assert list(model.vocabulary_.values()) == list(range(60))
    assert model.counts_[model.vocabulary_["é3"]] == sum(words.count("é3") for words in SENTENCES)
    assert model.n_iter_ == model.history_[-1]["iteration"]


def test_every_option_of_the_core_is_a_parameter_with_its_default():
    options, parameters = _core.WordRankOptions(), WordRank().get_params()
    for name in dir(options):
        assert name.startswith("_") or name == "random_state" or parameters[name] == getattr(options, name)


@pytest.mark.parametrize(
    "change",
    [
        *({"window": 2}, {"min_count": 120}, {"max_words": 7}, {"alpha": 7.0}, {"beta": 3.0}),
        *({"learning_rate": 0.0123}, {"max_iter": 3}, {"random_state": 1}, {"memory_budget": 1e9}),
        *({"loss": "logistic", "rank_transform": "dcg"}, {"loss": "hinge", "rank_transform": "power"}),
    ],
    ids=str,
)
@pytest.mark.filterwarnings("ignore:.*were left out")
def test_parameters_reach_the_core(change):
    settings = quick(**change).fit(SENTENCES)._fitted.settings
    assert {name: getattr(settings, name) for name in change} == change


def test_every_bad_parameter_is_named_before_reading():
    for name in WordRank().get_params():
        with pytest.raises((TypeError, ValueError), match=name):
            WordRank(**{name: object()}).fit("absent.txt")
    with pytest.raises(parlearn.MemoryLimitError):
        WordRank(10**8).fit("absent.txt")


def test_lookups(model):
    assert ("a1" in model, "z" in model, 0 in model) == (True, False, False)
    assert_array_equal(model["ж1"], model.vectors_[model.vocabulary_["ж1"]])
    assert_array_equal(model[["a1", "b2"]], [model["a1"], model["b2"]])
    assert model.analogy("a1", "a2", "b1") == model.most_similar(["a2", "b1"], "a1")[0][0]
    assert len(model.most_similar("a1", n=10**12)) == 59
    assert {word for word, _ in model.most_similar("a1", max_words=3)} == {*list(model.vocabulary_)[:3]} - {
        "a1"
    }
    with pytest.raises(ValueError, match="read-only"):
        model.vectors_[0] = 0
    with pytest.raises(AttributeError):
        model.vectors_ = 0
    with pytest.raises(TypeError, match="A word must be a string"):
        model[0]
    with pytest.raises(ValueError, match="at least one word"):
        model.most_similar()


def test_an_unfitted_model_says_so():
    for ask in (
        "m['a']",
        "'a' in m",
        "m.most_similar('a')",
        "m.similarity('a', 'b')",
        "m.save_word2vec('x')",
    ):
        with pytest.raises(NotFittedError):
            eval(ask, {"m": WordRank()})
    assert not hasattr(WordRank(), "vectors_")


def test_an_unknown_word_gets_its_reason(model, corpus):
    from_file = pickle.loads(pickle.dumps(quick().fit(corpus)))
    for source, word, reason in [
        (model, "z", "'z' has no vector: the corpus has it fewer than min_count=5 times"),
        (model, "A1", "Case matters, and 'a1' has one"),
        (from_file, "A1", "lower-cased .* read as 'a1'"),
        (from_file, "a1 b2", "read as 'a1', 'b2'"),
        (quick(max_words=3).fit(SENTENCES), "z", "max_words=3"),
    ]:
        with pytest.raises(KeyError, match=reason):
            source.most_similar(word)


def test_the_same_bits_from_any_threads_and_either_source(corpus):
    expected = quick(n_jobs=1).fit(SENTENCES).vectors_
    for n_jobs in (2, 3, 16, 64):
        assert_array_equal(quick(n_jobs=n_jobs).fit(corpus).vectors_, expected)


def test_a_second_fit_starts_afresh():
    small = topic_sentences(100, "xy")
    for first, second in itertools.permutations([small, SENTENCES]):
        again, fresh = quick().fit(first).fit(iter(second)), quick().fit(second)
        assert again.vocabulary_ == fresh.vocabulary_
        assert again.most_similar(second[0][0]) == fresh.most_similar(second[0][0])


def test_two_words_and_more_factors():
    model = WordRank(50, min_count=1).fit([["a", "b"]])
    assert np.isfinite(model.vectors_).all()
    with pytest.raises(ValueError, match="no word but"):
        model.analogy("a", "b", "a")


def test_a_step_that_diverges_says_what_to_change():
    with pytest.raises(parlearn.DivergenceError, match="learning_rate"):
        quick(learning_rate=1e30).fit(SENTENCES)


def test_a_failed_or_interrupted_fit_keeps_the_earlier_model():
    model = quick().fit(SENTENCES)
    before = model.most_similar("a1")
    with pytest.raises(ValueError, match=r"empty|no words"):
        model.fit([])
    with pytest.raises(ValueError, match="min_count"):
        model.fit([["a", "b"]])
    check_ctrl_c_stops(lambda: model.fit(itertools.cycle(SENTENCES)), after=0.1)
    check_ctrl_c_stops(lambda: model.set_params(max_iter=10**8).fit(SENTENCES), after=0.1)
    assert model.most_similar("a1") == before


def test_threads_and_a_forked_child(model):
    shared, words = pickle.loads(pickle.dumps(model)), list(model.vocabulary_)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(shared.most_similar, words)) == list(map(model.most_similar, words))
    assert exit_code_in_fork(lambda: quick(n_jobs=2).fit(SENTENCES).most_similar("a1")) == 0


def test_text_without_spaces_gets_a_warning():
    unsegmented = [[f"没有空格的句子{number}"] for number in range(9000)]
    with pytest.warns(UserWarning, match=r"56% of the 16,200 tokens .* segment it first"):
        quick().fit(SENTENCES + unsegmented)


def test_progress_shows_only_on_request(capfd):
    quick().fit(SENTENCES)
    assert capfd.readouterr() == ("", "")
    quick(verbose=True).fit(SENTENCES)
    assert "2/2 passes" in capfd.readouterr().err


def test_saving(model, tmp_path, model_parts):
    path = tmp_path / "model"
    clone(model).save(path)
    assert parlearn.load(path).get_params() == model.get_params()
    model.save(path)
    for copy in (parlearn.load(path), pickle.loads(pickle.dumps(model))):
        assert (copy.get_params(), copy.vocabulary_) == (model.get_params(), model.vocabulary_)
        assert (copy.history_, copy.n_tokens_) == (model.history_, model.n_tokens_)
        assert_array_equal(copy.vectors_, model.vectors_)
        assert_array_equal(copy.counts_, model.counts_)
    model._fitted.save(path, {})  # as C++ does
    assert parlearn.load(path).max_iter == model.n_iter_
    check_spoiled_files_are_refused(model, path, model_parts)


@pytest.mark.parametrize(
    ("name", "spoil"),
    [
        ("words.vectors", lambda values: values * np.float32("nan")),
        ("words.vectors", lambda values: values[1:]),
        ("words.counts", lambda values: values[::-1]),
        ("words.ids.utf8", np.zeros_like),
        ("n_tokens", np.zeros_like),
        ("n_pairs_found", np.zeros_like),
    ],
)
def test_a_file_that_contradicts_itself_is_refused(model, name, spoil, tmp_path, model_parts):
    model.save(tmp_path / "model")
    parts = model_parts(tmp_path / "model")
    parts.tensors[name] = spoil(parts.tensors[name])
    with pytest.raises(parlearn.ModelFileError, match="is damaged"):
        parlearn.load(parts.write(tmp_path / "model"))


@pytest.mark.parametrize("name", ["v.txt", "v.bin", "v.vec.gz", "v.bin.bz2"])
def test_gensim_reads_the_same_words_and_bits(name, tmp_path):
    odd = ["国王", "ملك", "👑", "1.5", '"', "no\xa0break", "#"]
    model = quick(700).fit([*SENTENCES, *[odd] * 5])  # wide enough to be written in several parts
    model.save_word2vec(tmp_path / name, binary="bin" in name)
    theirs = KeyedVectors.load_word2vec_format(tmp_path / name, binary="bin" in name)
    assert theirs.key_to_index == model.vocabulary_
    assert_array_equal(theirs.vectors, model.vectors_)
    for query in ({"positive": "👑"}, {"positive": ["a1", "b1"], "negative": ["a2"]}):
        (words, cosines), expected = (
            zip(*model.most_similar(**query), strict=True),
            theirs.most_similar(**query),
        )
        assert list(words) == [word for word, _ in expected]
        assert_allclose(cosines, [cosine for _, cosine in expected], atol=1e-5)
    assert model.similarity("a1", "#") == pytest.approx(theirs.similarity("a1", "#"), abs=1e-5)


def test_a_word_with_white_space_is_refused_and_the_file_stays(model, corpus):
    phrases, before = quick().fit([["new york", "city"]] * 5), corpus.read_bytes()
    with pytest.raises(ValueError, match='"new york"'):
        phrases.save_word2vec(corpus)
    with pytest.raises(ValueError, match=r"not as \.npy"):
        model.save_word2vec("vectors.npy")
    assert (corpus.read_bytes(), list(Path().iterdir())) == (before, [corpus])


def test_the_command_writes_what_python_learns(corpus, capsys):
    flags = "--factors 5 --window 3 --min-count 2 --max-iter 2 --loss logistic --seed 7 --threads 1"
    expected = quick(5, window=3, min_count=2, loss="logistic", random_state=7).fit(corpus)
    for output, binary in {
        "v.txt": False,
        "v.bin": True,
        "v --binary": True,
        "v.bin --no-binary": False,
    }.items():
        assert main(f"embed-words corpus.txt --save-model model {flags} -o {output}".split()) == 0
        written = KeyedVectors.load_word2vec_format(output.split()[0], binary=binary)
        assert_array_equal(written.vectors, expected.vectors_)
        out, err = capsys.readouterr()
        assert (out, "5 factors for each of 60 words" in err) == ("", True)
    assert main(["info", "model"]) == 0
    facts = dict(line.split(maxsplit=1) for line in capsys.readouterr().out.splitlines())
    assert (facts["model"], facts["words"], facts["window"]) == ("WordRank", "60", "3")


def test_the_command_names_the_flag_that_replaces_a_bad_byte(corpus, capsys):
    corpus.write_bytes("thé vert\n".encode() * 5 + b"th\xc3 vert\n")
    command = ["embed-words", "corpus.txt", "-o", "v.txt", "-q", "--max-iter", "1"]
    assert main(command) == 2
    message = capsys.readouterr().err
    assert "--errors replace" in message
    assert "--encoding" not in message
    assert main([*command, "--errors", "replace"]) == 0
    assert KeyedVectors.load_word2vec_format("v.txt").index_to_key == ["vert", "thé"]


def test_the_command_can_keep_case_and_read_another_encoding(corpus, capsys):
    write_sentences(corpus, [["Zoë", "said:"]] * 5, "cp1252")
    flags = "-o v.txt -q --max-iter 1 --no-tokenize --encoding cp1252"
    assert main(["embed-words", "corpus.txt", *flags.split()]) == 0
    assert KeyedVectors.load_word2vec_format("v.txt").index_to_key == ["Zoë", "said:"]
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("corpus.txt -o ./corpus.txt", "would overwrite the input"),
        ("corpus.txt -o v --save-model corpus.txt", "would overwrite the input"),
        ("corpus.txt -o v --save-model ./v", "give each its own file"),
        ("absent.txt -o absent/v", "Cannot write absent/v"),
        ("absent.txt -o v.json", "not as .json"),
        ("absent.txt -o v", "absent.txt: No such file"),
        ("corpus.txt -o v --loss square", "loss must be one of"),
        ("corpus.txt -o v -q --min-count 1000", "--min-count"),
    ],
)
def test_a_mistake_gets_one_line(corpus, capsys, flags, cause):
    assert main(["embed-words", *flags.split()]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert list(Path().iterdir()) == [corpus]


def test_under_a_launcher_the_command_needs_to_be_told(corpus, capsys, monkeypatch):
    monkeypatch.setenv("PMI_SIZE", "2")
    monkeypatch.setenv("PMI_RANK", "0")
    command = ["embed-words", "corpus.txt", "-o", "v", "--max-iter", "1"]
    assert (main(command), main([*command, "--no-mpi"])) == (2, 0)
    assert "Pass --mpi" in capsys.readouterr().err


def test_three_ranks(launch, corpus):
    command = [*launch(3), sys.executable, "-m", "mpi4py", Path(__file__).with_name("words_job.py")]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert done.returncode == 0, done.stderr
    assert "passed on 3 ranks" in done.stdout
