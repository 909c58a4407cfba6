"""Errors and warnings hold the options that they name, and the command line shows its own flags for them."""

import pickle
import random
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from parlearn._cli.arguments import parse
from parlearn._cli.main import main
from parlearn._cli.option_flags import in_flags
from parlearn._support.messages import Hint, Message, Option, message_of
from parlearn.cluster import SpectralClustering

TRAIN = "train events.csv -o model -q --max-iter 1 --regularization 0.1 --threads 1"
WORDS = "embed-words words.txt -o vectors.txt -q --max-iter 1 --factors 2 --threads 1"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pairs = "".join(f"{user},{(user + step) % 9}\n" for user in range(20) for step in range(3))
    Path("events.csv").write_text("user,item\n" + pairs)
    Path("words.txt").write_text("a b a b a b\n" + " ".join(f"w{number}" for number in range(20)) + "\n")
    Path("ring.csv").write_text(
        "source,target\n" + "".join(f"{at},{(at + 1) % 3000}\n" for at in range(3000))
    )
    Path("edges.csv").write_text("source,target\na,b\nb,c\nc,a\nc,d\ne,f\n")


@pytest.mark.parametrize(
    ("command", "option", "shown"),
    [
        ("train", Option("user"), "--user-column"),
        ("train", Option("value", False), "--no-value"),
        ("train", Option("id_type", "str"), "--id-type str"),
        ("train", Option("sep", ";"), "--sep ';'"),
        ("train", Option("resume", True), "--resume"),
        ("train", Option("n_factors"), "--factors"),
        ("train", Option("random_state", 0), "--seed 0"),
        ("cluster", Option("header", True), "--header"),
        ("cluster", Option("header", False), "--no-header"),
        ("cluster", Option("n_clusters", 3), "-k 3"),
        ("cluster", Option("drop", "a b,c"), "--drop 'a b,c'"),
        ("recommend", Option("exclude_seen", False), "--include-seen"),
        ("embed-words", Option("tokenize", False), "--no-tokenize"),
        # With no such flag, Python's spelling stays.
        ("cluster", Option("n_factors"), "the n_factors option"),
        ("train", Option("user", False), "user=False"),
        ("evaluate", Option("model", "robirank", "RoBiRank"), "RoBiRank"),
        (None, Option.bare("n_jobs"), "n_jobs"),
    ],
)
def test_an_option_is_shown_as_the_flag_of_the_running_command(command, option, shown):
    assert in_flags(Message("use ", option, "."), command) == f"use {shown}."


def test_a_hint_is_left_out_by_a_command_that_cannot_follow_it():
    message = Message("mend the line", Hint(", or pass ", Option("id_type", "str")), ".")
    assert pickle.loads(pickle.dumps(message)).parts == message.parts
    assert message == "mend the line, or pass id_type='str'."
    assert in_flags(message, "train") == "mend the line, or pass --id-type str."
    assert in_flags(message, "predict") == "mend the line."


def test_a_suggested_value_comes_back_whole_through_the_shell():
    rng = random.Random(0)
    for _ in range(40):
        name = rng.choice(["a", "-a"]) + "".join(rng.choices("ab '\"$;*\\é-=", k=rng.randrange(8)))
        flags = shlex.split(in_flags(Message(Option("user", name)), "train"))
        assert parse(["train", "data", "-o", "model", *flags]).user_column == name


@pytest.mark.parametrize(
    ("line", "status", "said"),
    [
        (f"{TRAIN} --threads 5000", 2, "--threads must be at most 4096"),
        (f"{TRAIN} --factors 2000000000", 2, "with --factors 2000000000 needs"),
        (f"{TRAIN} --model mf", 2, "with --value-column. For clicks, use --model robirank."),
        (f"{WORDS} --min-count 9", 2, "no word occurs --min-count 9 times"),
        (f"{WORDS} --min-count 2", 0, "add text, or lower --min-count."),
        (f"{WORDS} --max-words 1", 2, "--max-words must be at least 2"),
        (f"{WORDS} --memory-budget 5", 2, "--memory-budget must be"),
        (f"{WORDS} --rank-transform n_jobs", 2, "--rank-transform must be one of"),
        (
            f"{WORDS} --rank-transform power --beta 0",
            2,
            "--beta must be at least 0.001 with --rank-transform power",
        ),
        ("cluster ring.csv -q --graph -k 3 --max-iter 1", 0, "Raise --max-iter.\n"),
        ("cluster edges.csv -q --graph -k 2 --min-component-size 3", 0, "Lower --min-component-size to"),
        ("cluster edges.csv -q --graph -k 5 --min-component-size 3", 2, "or lower --min-component-size"),
    ],
)
def test_commands_name_flags(capsys, line, status, said):
    assert main(shlex.split(line)) == status
    assert said in capsys.readouterr().err


def test_a_name_that_looks_like_an_option_stays(capsys):
    line = f"{TRAIN} --resume 'max_iter n_jobs'"
    assert main(shlex.split(line)) == 0
    assert main(shlex.split(f"{line} --seed 1")) == 2
    said = "error: max_iter n_jobs is a checkpoint of other options: --seed was 0, and is now 1;"
    assert said in capsys.readouterr().err


def test_an_error_of_the_core_is_a_plain_value_error_that_keeps_its_options():
    with pytest.raises(ValueError, match=r"^n_neighbors is 9, but the data has only 8 samples$") as caught:
        SpectralClustering(2, affinity="nearest_neighbors", n_neighbors=9).fit(np.arange(16.0).reshape(8, 2))
    assert type(caught.value) is ValueError
    assert message_of(pickle.loads(pickle.dumps(caught.value))).parts[0] == Option.bare("n_neighbors")


# Only the second rank is at fault, and only the first speaks.
ON_RANK_1 = """
import sys
from mpi4py import MPI
from parlearn._cli.main import main
sys.exit(main(sys.argv[2:] + (sys.argv[1].split() if MPI.COMM_WORLD.rank == 1 else [])))
"""


@pytest.mark.parametrize(
    ("line", "fault", "said"),
    [
        (TRAIN, "--threads 5000", "rank 1: --threads must be at most 4096"),
        (TRAIN, "--factors 3", "--factors must be the same on every rank"),
        (WORDS, "--min-count 1", "--min-count must be the same on every rank"),
        (f"{TRAIN} --model mf", "", "error: .* use --model robirank"),
    ],
)
def test_options_reach_the_other_ranks(launch, line, fault, said):
    command = [*launch(2), sys.executable, "-c", ON_RANK_1, fault, *line.split(), "--mpi"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert len(re.findall(said, done.stderr)) == 1, done.stderr
