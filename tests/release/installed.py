"""What a newly installed parlearn must do, with only its own dependencies. It runs as a script."""

import csv
import multiprocessing
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import sklearn.cluster
import threadpoolctl

import parlearn
from parlearn.cluster import KMeans

POINTS = np.random.default_rng(0).normal(size=(50_000, 16))


def command(*arguments):
    program = Path(sys.executable).with_name("parlearn")
    return subprocess.check_output([program, *arguments], text=True)


def check_files():
    package = Path(parlearn.__file__).parent
    assert package.is_relative_to(sys.prefix), package
    for name in ("py.typed", "_core.pyi"):
        assert (package / name).is_file(), name


def check_the_main_job(folder):
    """Each user has played 15 of the 30 songs of one genre, and should be offered more of it."""
    random = np.random.default_rng(0)
    played = {user: {f"{user % 4}-{song}" for song in random.permutation(30)[:15]} for user in range(200)}
    rows = (f"user{user},{song}\n" for user, songs in played.items() for song in sorted(songs))
    (folder / "plays.csv").write_text("user,item\n" + "".join(rows))

    command("train", folder / "plays.csv", "-o", folder / "model", "--report", folder / "report.html")
    assert "Models beside baselines" in (folder / "report.html").read_text(encoding="utf-8")
    listed = csv.DictReader(command("recommend", folder / "model", "--user", "user7").splitlines())
    songs = [row["item"] for row in listed]
    assert len(songs) == 10, songs
    assert all(song.startswith("3-") and song not in played[7] for song in songs), songs
    assert parlearn.load(folder / "model").recommend("user7")["item"].tolist() == songs


def inertia():
    return KMeans(8, init=POINTS[:8], max_iter=3, n_jobs=2).fit(POINTS).inertia_


def check_openmp():
    """A repaired wheel has its own OpenMP runtime, and scikit-learn has another."""
    expected = inertia()
    sklearn.cluster.KMeans(8, max_iter=3).fit(POINTS)
    assert inertia() == expected

    runtimes = threadpoolctl.ThreadpoolController().select(user_api="openmp")
    seen = {Path(runtime["filepath"]).resolve() for runtime in runtimes.info()}
    bundled = Path(parlearn.__file__).resolve().parents[1].glob("parlearn.libs/libgomp*")
    assert seen.issuperset(bundled), seen
    with runtimes.limit(limits=1):
        assert parlearn._core.default_thread_count() == 1

    if sys.platform == "linux":
        with multiprocessing.get_context("fork").Pool(1) as pool:
            assert pool.apply_async(inertia).get(timeout=120) == expected
        assert inertia() == expected


if __name__ == "__main__":
    parlearn.show_config()
    check_files()
    with tempfile.TemporaryDirectory() as temporary:
        check_the_main_job(Path(temporary))
    check_openmp()
