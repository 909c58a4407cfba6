"""Checkpoints: a fit that is cut short goes on to the bits of an unbroken one, and nothing is overwritten."""

import contextlib
import json
import pickle
import resource
import shlex
import shutil
import signal
import subprocess
import sys
import time
import zlib
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, KFold

import parlearn
from parlearn._cli.demo_data import chosen_ratings
from parlearn._cli.main import main
from parlearn.recommend import ImplicitALS, MatrixFactorization, RoBiRank, read_interactions
from parlearn.recommend._base import BaseRecommender

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

GOLDEN = Path(__file__).resolve().parents[1] / "golden"
DATA = chosen_ratings(150, 60, 20).to_frame()
PLAIN = {"regularization": 0.05, "max_iter": 8, "random_state": 1}
KEPT = {"checkpoint": "work", "checkpoint_interval": 0}
KINDS = [MatrixFactorization, ImplicitALS, RoBiRank]


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@contextlib.contextmanager
def passes_watched(most=None):
    """List the passes that fits run, and press Ctrl-C in the one after ``most``."""
    seen = []

    def watch(record, _):
        if len(seen) == most:
            raise KeyboardInterrupt
        seen.append(record)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(BaseRecommender, "_progress", lambda *_, **__: contextlib.nullcontext(watch))
        yield seen


def cut_short(model, passes, data=DATA, **arguments):
    with passes_watched(passes), pytest.raises(KeyboardInterrupt):
        model.fit(data, **arguments)
    return model


def outcome(model):
    arrays = model.user_factors_, model.item_factors_, model.user_biases_, model.item_biases_
    history = [{**record, "seconds": 0} for record in model.history_]
    return model.best_params_, history, [array.tobytes() for array in arrays]


@pytest.mark.parametrize(
    "model",
    [
        *(MatrixFactorization(4, solver=solver) for solver in ("sgd", "als", "ccd", "ccd++")),
        MatrixFactorization(20, solver="als", regularization=0.05),
        MatrixFactorization(4, regularization=1e-4, max_iter=30, nonnegative=True, biases=False),
        ImplicitALS(4),
        ImplicitALS(4, solver="cholesky", regularization=3.0),
        RoBiRank(4, max_iter=6, early_stopping=True),
    ],
    ids=repr,
)
def test_a_fit_cut_short_again_and_again_ends_as_an_unbroken_one(model):
    data = DATA.assign(value=DATA.value * 1.7 - 2)  # odd units, and dislikes
    whole = clone(model).set_params(random_state=5).fit(data)
    model = cut_short(clone(model).set_params(random_state=5, **KEPT), 1, data)
    done, stages = 1, set()
    while not hasattr(model, "history_"):
        stages.add(parlearn.load("work").history_[-1]["stage"])
        model.set_params(resume=True, random_state=None, n_jobs=(1, 2, 3, 16, 64)[done % 5])
        with passes_watched(1 + done % 4) as seen, contextlib.suppress(KeyboardInterrupt):
            model.fit(data)
        done += len(seen)
    assert outcome(model) == outcome(whole) == outcome(parlearn.load("work"))
    assert done == len(whole.history_)  # no pass ran twice
    assert whole.history_[0]["stage"] in stages


def test_whole_trials_of_the_search_resume():
    rng = np.random.default_rng(0)
    exact = rng.normal(size=(150, 3)) @ rng.normal(size=(3, 60))
    users, items = np.nonzero(rng.random(exact.shape) < 0.4)
    data = {"data": np.column_stack([users, items]), "y": exact[users, items]}
    whole = MatrixFactorization(3, random_state=0).fit(data["data"], data["y"])
    assert whole.n_iter_ > 20
    model = cut_short(clone(whole).set_params(**KEPT), 2 * whole.n_iter_, **data)
    model.set_params(resume=True, checkpoint_interval=None).fit(data["data"], data["y"])
    assert outcome(model) == outcome(whole)


@pytest.mark.parametrize("solver", ["hogwild", "nomad"])
def test_asynchronous_solvers_resume_to_the_same_quality(solver):
    whole = MatrixFactorization(4, solver=solver, **PLAIN).fit(DATA)
    model = cut_short(clone(whole).set_params(**KEPT), 5).set_params(resume=True).fit(DATA)
    assert model.score(DATA) == pytest.approx(whole.score(DATA), rel=0.02)


@pytest.mark.parametrize("kind", KINDS)
def test_a_warm_start_with_validation_resumes(kind):
    train, held_out = DATA[DATA.index % 5 > 0], DATA[::5]
    earlier = pickle.dumps(kind(4, warm_start=True, **PLAIN).fit(train[::2]))
    whole = pickle.loads(earlier).fit(train, validation=held_out)
    model = cut_short(pickle.loads(earlier).set_params(**KEPT), 3, train, validation=held_out)
    model.set_params(resume=True)
    with pytest.raises(ValueError, match="other validation data"):
        model.fit(train, validation=held_out[1:])
    with pytest.raises(ValueError, match="another warm_start"):
        clone(model).fit(train, validation=held_out)
    assert outcome(model.fit(train, validation=held_out)) == outcome(whole)


@pytest.mark.parametrize("kind", KINDS)
def test_a_checkpoint_of_the_search_is_a_model(kind, capsys):
    cut_short(kind(4, **KEPT), 6)
    model = parlearn.load("work")
    assert (type(model), model.checkpoint) == (kind, None)
    assert not set(model.recommend(DATA.user[0]).item) & set(DATA.item[DATA.user == DATA.user[0]])
    assert main(["info", "work"]) == 0
    assert "unfinished, after pass 6 of the search" in capsys.readouterr().out


def test_another_fit_is_refused_by_its_difference():
    model = cut_short(MatrixFactorization(4, **PLAIN, **KEPT), 3).set_params(resume=True)
    before = Path("work").read_bytes()
    for other, data, words in (
        (clone(model).set_params(resume=False), DATA, "unfinished fit; set resume"),
        (model, DATA[1:], f"it had {len(DATA)} events, and this has {len(DATA) - 1}"),
        (model, DATA.assign(value=np.roll(DATA.value, 1)), "other ids or values"),
        (model, DATA.assign(user=DATA.user.astype(str) + "a"), "other ids or values"),
        (RoBiRank(4, resume=True, **KEPT), DATA, "it is matrix_factorization, and this is robirank"),
        (clone(model).set_params(n_factors=5), DATA, "n_factors was 4, and is now 5"),
        (clone(model).set_params(regularization="auto"), DATA, "was 0.05, and is now unset"),
        (clone(model).set_params(random_state=2), DATA, "random_state was 1, and is now 2"),
    ):
        with pytest.raises(ValueError, match=words):
            other.fit(data)
    assert Path("work").read_bytes() == before
    model.set_params(solver="dsgd").fit(DATA[::-1])
    whole = MatrixFactorization(4, **PLAIN).fit(DATA)
    np.testing.assert_allclose(model.user_factors_, whole.user_factors_, atol=1e-5)


@pytest.mark.parametrize("resume", [False, True])
def test_other_files_and_bad_paths_are_refused_before_training(resume):
    model = cut_short(MatrixFactorization(4, **PLAIN, **KEPT), 3).set_params(resume=resume)
    whole = Path("work").read_bytes()
    parlearn.load("work").save("saved")
    for content, words in (
        (b"user,item\n" * 9, "not a parlearn model file"),
        (Path("saved").read_bytes(), "no checkpoint"),
        (whole[:-40], "truncated"),
        (whole[:-40] + bytes([whole[-40] ^ 1]) + whole[-39:], "damaged"),
    ):
        Path("work").write_bytes(content)
        with passes_watched(0), pytest.raises(ValueError, match=words):
            model.fit(DATA)
        assert Path("work").read_bytes() == content
    for path, error in (("absent/work", FileNotFoundError), (".", IsADirectoryError), (1, TypeError)):
        with passes_watched(0), pytest.raises(error):
            model.set_params(checkpoint=path).fit(DATA)


def test_options_that_cannot_be_honoured_are_refused():
    for options in (
        {"resume": True},
        {"checkpoint_interval": 5},
        {"checkpoint_interval": -1, "checkpoint": "a"},
    ):
        with pytest.raises(ValueError, match=next(iter(options))):
            RoBiRank(**options).fit(DATA)


def test_a_finished_checkpoint_blocks_nothing_and_resumes_at_once():
    model = MatrixFactorization(4, checkpoint=Path("work"), resume=True, **PLAIN)
    with pytest.warns(UserWarning, match="no checkpoint at work yet"):
        first = outcome(model.fit(DATA))
    with passes_watched(0):
        assert outcome(model.fit(DATA)) == first
    model.save("saved")
    assert parlearn.load("saved").get_params() == MatrixFactorization(4, **PLAIN).get_params()
    folds = KFold(2, shuffle=True, random_state=0)
    GridSearchCV(model.set_params(resume=False), {"n_factors": [2, 3]}, cv=folds, error_score="raise").fit(
        DATA
    )


def test_nothing_is_written_before_the_interval():
    cut_short(RoBiRank(4, checkpoint="work", **PLAIN), 5)
    assert not list(Path().iterdir())


def test_a_write_that_fails_or_is_killed_leaves_the_earlier_one():
    model = cut_short(MatrixFactorization(4, **PLAIN, **KEPT), 3).set_params(resume=True)
    before = Path("work").read_bytes()
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) // 2, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            model.fit(DATA)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [path.read_bytes() for path in Path().iterdir()] == [before]
    Path(f".parlearn-{zlib.crc32(b'work')}-123.tmp").write_bytes(before[:100])
    Path(".parlearn-1-123.tmp").touch()  # of another file
    model.fit(DATA)
    assert sorted(path.name for path in Path().iterdir()) == [".parlearn-1-123.tmp", "work"]


@pytest.mark.parametrize("kind", KINDS)
def test_state_of_an_unknown_version_gives_a_warm_start(kind, model_parts):
    model = cut_short(kind(4, **PLAIN, **KEPT), 6).set_params(resume=True)
    expected = parlearn.load("work").set_params(warm_start=True).fit(DATA)
    parts = model_parts("work")
    parts.metadata["checkpoint.version"] = "99"
    parts.tensors = {name: tensor for name, tensor in parts.tensors.items() if "checkpoint" not in name}
    parts.write("work")
    with pytest.warns(UserWarning, match="warm start"):
        cut_short(model, 2)
    assert outcome(model.fit(DATA)) == outcome(expected)


@pytest.mark.filterwarnings("ignore:The solver's state")  # which a later release may say
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("version", ["v1", "v2"])
def test_golden_checkpoints_load_and_train_on(kind, version):
    folder = GOLDEN / version / "checkpoints"
    data = read_interactions(folder / "events.csv")
    shutil.copy(folder / f"{kind._kind}.checkpoint", "work")
    saved = parlearn.load("work")
    assert (type(saved), len(saved.history_), len(saved.recommend(saved.user_ids_[0], n=3))) == (kind, 3, 3)
    model = kind(4, regularization=0.05, max_iter=8, resume=True, **KEPT).fit(data)
    assert model.history_[-1]["iteration"] == 8
    assert model.history_[-1]["loss"] < saved.history_[-1]["loss"]


@pytest.mark.parametrize("kind", KINDS)
def test_a_search_of_the_first_release_goes_on_as_it_began(kind):
    """That release held out likes at random, though these have times. It chose the settings in the folder."""
    folder = GOLDEN / "v1" / "searches"
    data = read_interactions(folder / "events.csv.gz")
    shutil.copy(folder / f"{kind._kind}.checkpoint", "work")
    before = parlearn.load("work").history_
    cut_short(kind(4, random_state=0, resume=True, **KEPT), 3, data)
    model = kind(4, random_state=0, resume=True, checkpoint="work").fit(data)
    assert model.history_[: len(before)] == before
    chosen = json.loads((folder / "settings.json").read_text())[kind._kind]
    for name, value in chosen.items():
        assert model.best_params_[name] == (
            value if isinstance(value, str) else pytest.approx(value, rel=0.05)
        )


def test_the_command_resumes_in_either_fit(capsys):
    DATA.to_csv("data.csv", index=False)
    command = shlex.split("train data.csv -q --model mf --factors 4 --test-size 0.2 -o")
    with passes_watched() as whole:
        assert main([*command, "whole"]) == 0
    report = capsys.readouterr().out
    command += shlex.split("model --checkpoint work --checkpoint-interval 0")
    for most, flags in ((7, []), (len(whole) - 10, ["--resume"])):
        with passes_watched(most):
            assert main(command + flags) == 130
        assert main(command) == 2
        assert "set --resume" in capsys.readouterr().err
    for left in (3, 0):
        with passes_watched() as seen:
            assert main([*command, "--resume", "work"]) == 0
        assert (len(seen), capsys.readouterr().out) == (left, report)
        assert outcome(parlearn.load("model")) == outcome(parlearn.load("whole"))
    assert main([*command, "--seed", "1"]) == 0
    for flags in ("--resume", "--checkpoint model", "--checkpoint data.csv", "--checkpoint a --resume b"):
        assert main(["train", "data.csv", "-o", "model", *flags.split()]) == 2


def test_the_command_resumes_after_sigkill():
    DATA.to_csv("data.csv", index=False)
    command = shlex.split("train data.csv -q --model mf --factors 4 --regularization 0.05 --max-iter 3000 -o")
    kept = shlex.split("model --checkpoint work --checkpoint-interval 0")
    with subprocess.Popen([sys.executable, "-m", "parlearn", *command, *kept]) as job:
        while job.poll() is None and not Path("work").exists():
            time.sleep(0.02)
        job.kill()
    assert job.returncode == -signal.SIGKILL
    assert main([*command, "model", "--resume", "work"]) == main([*command, "whole"]) == 0
    assert outcome(parlearn.load("model")) == outcome(parlearn.load("whole"))
    assert not list(Path().glob(".*"))


def test_a_job_resumes_after_a_rank_is_killed(launch):
    DATA.assign(user="u" + DATA.user.astype(str)).to_csv("data.csv", index=False)
    script = [sys.executable, "-m", "mpi4py", Path(__file__).parent / "jobs" / "resuming.py"]
    killed, resumed = (
        subprocess.run([*launch(2), *script], capture_output=True, text=True, timeout=120) for _ in range(2)
    )
    assert killed.returncode != 0
    assert resumed.returncode == 0, killed.stderr + resumed.stderr
    same, whole = parlearn.load("same"), parlearn.load("whole")
    assert outcome(same) == outcome(whole)
    command = shlex.split(
        "train data.csv -q --model mf --factors 4 --test-size 0.2 --mpi -o alone --resume copy"
    )
    alone = subprocess.run(
        [*launch(1), sys.executable, "-m", "parlearn", *command], capture_output=True, timeout=120
    )
    assert alone.returncode == 0, alone.stderr
    assert parlearn.load("copy.trial").history_[:12] == parlearn.load("work.trial").history_[:12]
    data = read_interactions("data.csv")
    assert parlearn.load("alone").score(data) == pytest.approx(whole.score(data), rel=0.05)
