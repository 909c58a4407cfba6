"""Reading, fitting and the train command under a real mpiexec. Starting Python is slow, so jobs are few."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import parlearn
from parlearn._cli.demo_data import chosen_ratings
from parlearn._cli.main import main
from parlearn._ranks import mpi as mpi_loader
from parlearn.recommend import RoBiRank, read_interactions

JOBS = Path(__file__).parent / "jobs"


def run(command):
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


@pytest.fixture
def ratings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = chosen_ratings(200, 80, 20).to_frame()
    frame.to_csv("ratings.csv", index=False)
    return frame


@pytest.mark.parametrize(
    ("script", "ranks", "last_words"),
    [("reading", 5, "all read alike"), ("fitting", 3, "all fit alike"), ("occurrences", 3, "all keep alike")],
)
def test_the_library(launch, tmp_path, script, ranks, last_words):
    job = run([*launch(ranks), sys.executable, "-m", "mpi4py", JOBS / f"{script}.py", tmp_path])
    assert (job.returncode, job.stdout.strip()) == (0, last_words), job.stderr


def test_the_command_up_to_a_rank_that_is_killed_in_mid_fit(launch, ratings):
    job = run([*launch(2), sys.executable, "-m", "mpi4py", JOBS / "commands.py"])
    assert job.stdout.startswith("only the kill is left"), job.stderr
    assert "outlived" not in job.stdout
    assert job.returncode != 0
    assert parlearn.load("model").solver_ == "nomad"  # the earlier file is whole


def test_an_exception_on_one_rank_ends_a_job_that_waits_elsewhere(launch):
    script = """
from mpi4py import MPI
from parlearn._ranks.group import group_of
group_of(MPI.COMM_WORLD)
if MPI.COMM_WORLD.rank == 0:
    raise RuntimeError("the user's own mistake")
MPI.COMM_WORLD.Barrier()
"""
    job = run([*launch(2), sys.executable, "-m", "mpi4py", "-c", script])
    assert job.returncode != 0
    assert "the user's own mistake" in job.stderr


def test_a_launcher_without_the_flag_is_refused(ratings, monkeypatch, capsys):
    monkeypatch.setenv("PMI_SIZE", "4")
    monkeypatch.setenv("PMI_RANK", "0")
    command = ["train", "ratings.csv", "-o", "model", "--regularization", "0.1", "--max-iter", "1"]
    assert main(command) == 2
    assert "started 4 processes" in capsys.readouterr().err
    assert main([*command, "--no-mpi"]) == 0


@pytest.mark.parametrize(
    ("more", "status"),
    [
        ({}, 0),
        ({"PMI_SIZE": "4", "PMI_RANK": "0"}, 0),
        ({"PMI_SIZE": "4", "PMI_RANK": "0", "MPI_LOCALNRANKS": "4"}, 2),
        ({"OMPI_COMM_WORLD_SIZE": "4", "OMPI_COMM_WORLD_RANK": "0"}, 2),
        ({"SLURM_TASK_PID": "own"}, 2),
    ],
    ids=["alone", "srun's PMI", "MPICH's mpiexec", "Open MPI's", "a further srun"],
)
def test_a_shell_from_srun_is_no_launcher(ratings, monkeypatch, more, status):
    shell = {
        "SLURM_STEP_NUM_TASKS": "4",
        "SLURM_PROCID": "0",
        "SLURM_PTY_PORT": "4000",
        "SLURM_TASK_PID": "0",
    }
    for name, value in (shell | more).items():
        monkeypatch.setenv(name, str(os.getpid()) if value == "own" else value)
    assert main(["train", "ratings.csv", "-o", "model", "--model", "popular"]) == status


def test_mpi_without_thread_support_takes_one_thread(launch):
    script = """
import mpi4py, numpy as np, pytest
mpi4py.rc.threads = False
from mpi4py.MPI import COMM_WORLD
from parlearn.cluster import KMeans
with pytest.raises(ValueError, match="without thread support"):
    KMeans(2, n_jobs=2).fit(np.eye(3), comm=COMM_WORLD)
assert len(KMeans(2, n_jobs=1).fit(np.eye(3), comm=COMM_WORLD).labels_) == 3
"""
    job = run([*launch(2), sys.executable, "-c", script])
    assert job.returncode == 0, job.stderr


@pytest.mark.usefixtures("launch")
def test_the_launcher_of_another_mpi_is_refused(monkeypatch):
    monkeypatch.setenv("MV2_COMM_WORLD_SIZE", "4")
    monkeypatch.setenv("MV2_COMM_WORLD_RANK", "0")
    job = run([sys.executable, "-m", "parlearn", "train", "absent.csv", "--mpi", "-o", "model"])
    assert job.returncode == 2
    assert "MPI finds each alone" in job.stderr


@pytest.mark.usefixtures("launch")
def test_show_config_names_the_library_without_starting_it(capsys):
    was_started = "mpi4py.MPI" in sys.modules
    parlearn.show_config()
    assert re.search(r"^MPI: .*MPI.* \S*\d", capsys.readouterr().out, re.MULTILINE)
    assert ("mpi4py.MPI" in sys.modules) == was_started


def test_without_mpi_the_remedy_comes_before_any_reading(monkeypatch, capsys):
    monkeypatch.setattr(mpi_loader, "is_built", lambda: False)
    mpi_loader.import_mpi.cache_clear()
    for call in (
        lambda: read_interactions("absent.csv", comm=object()),
        lambda: RoBiRank().fit("?", comm=object()),
    ):
        with pytest.raises(ImportError, match="PARLEARN_MPI=ON"):
            call()
    assert main(["train", "absent.csv", "--mpi", "-o", "model"]) == 2
    assert "PARLEARN_MPI=ON" in capsys.readouterr().err


def test_one_process_trains_on_a_folder_but_saves_elsewhere(ratings, capsys):
    Path("parts").mkdir()
    ratings[:1000].to_csv("parts/part-9.csv", index=False)
    ratings[1000:].to_csv("parts/part-10.csv.gz", index=False, sep="\t")
    Path("parts/_SUCCESS").touch()
    assert list(read_interactions("parts")) == list(read_interactions("ratings.csv"))
    command = ["train", "parts", "--regularization", "0.1", "--max-iter", "1", "-o"]
    assert main([*command, "model"]) == 0
    assert main([*command, "parts/part-9.csv"]) == 2
    assert "among the inputs" in capsys.readouterr().err
    Path("parts/2024").mkdir()
    with pytest.raises(ValueError, match="holds the directory 2024"):
        read_interactions("parts")
