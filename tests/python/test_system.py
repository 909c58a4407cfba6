"""Settings of the operating system and of OpenMP, each tried in a process of its own."""

import os
import resource
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from awkward import exit_code_in_fork

import parlearn
from parlearn._tables.writer import write_frames
from parlearn.cluster import KMeans

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

X = np.random.default_rng(0).random((2000, 4))
FIT = """
import os, numpy as np
from parlearn.cluster import KMeans
rows = np.random.default_rng(0).random((100_000, 8))
def fit(n_jobs):
    return KMeans(4, max_iter=2, refine=False, random_state=0, n_jobs=n_jobs).fit(rows).inertia_
def threads():
    return set(map(int, os.listdir("/proc/self/task")))
"""


def run_python(script, prefix=(), **variables):
    kept = {k: v for k, v in os.environ.items() if k not in ("OMP_NUM_THREADS", "PARLEARN_OVERSUBSCRIBE")}
    command = [*prefix, sys.executable, "-c", script]
    job = subprocess.run(command, env=kept | variables, capture_output=True, text=True, timeout=120)
    assert job.returncode == 0, job.stderr


@pytest.mark.skipif(parlearn._core.default_thread_count() < 2, reason="needs two cores")
@pytest.mark.parametrize(
    ("first", "binding"), [("sklearn", {"OMP_PROC_BIND": "true"}), ("parlearn", {"OMP_PLACES": "threads"})]
)
def test_bound_threads_use_every_core_whatever_is_imported_first(first, binding):
    cores = os.sched_getaffinity(0)
    checks = f"""
import parlearn
assert parlearn._core.default_thread_count() >= {parlearn._core.default_thread_count()}
before = threads()
fit(2)
(worker,) = threads() - before
assert min({cores}) not in os.sched_getaffinity(worker)
assert os.sched_getaffinity(0) == {cores}
"""
    run_python(f"import {first}\n{FIT}{checks}", **binding)


def test_binding_keeps_to_the_cores_that_the_process_was_given():
    core = max(os.sched_getaffinity(0))
    script = f"import os, sklearn, parlearn; assert os.sched_getaffinity(0) == {{{core}}}"
    run_python(script, prefix=["taskset", "-c", str(core)], OMP_PROC_BIND="true")


def test_threads_never_outnumber_the_cores():
    run_python(FIT + "before = threads(); fit(4096); assert len(threads() - before) < os.cpu_count()")


def test_threads_that_cannot_start_are_done_without():
    checks = """
import resource
expected = fit(1)
mapped = int(open("/proc/self/statm").read().split()[0]) * os.sysconf("SC_PAGESIZE")
resource.setrlimit(resource.RLIMIT_AS, (mapped + 100_000_000,) * 2)
for _ in range(3):
    try:
        assert fit(32) == expected
    except MemoryError:
        pass
"""
    run_python(FIT + checks, PARLEARN_OVERSUBSCRIBE="1")


@pytest.fixture(params=["model", "table"])
def write(request):
    if request.param == "model":
        return KMeans(50, random_state=0).fit(X).save
    return lambda path: write_frames([pd.DataFrame(X)], path)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root may give a file away")
def test_root_keeps_the_owner_of_a_file_that_it_replaces(write, tmp_path):
    path = tmp_path / "result"
    path.touch(0o640)
    os.chown(path, 1234, 5678)
    write(path)
    status = path.stat()
    assert (status.st_uid, status.st_gid, status.st_mode & 0o777) == (1234, 5678, 0o640)
    assert status.st_size > 0


def test_a_write_clears_what_killed_ones_left(write, tmp_path):
    def write_until_killed():
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))
        write(tmp_path / "result")

    for _ in range(3):
        assert exit_code_in_fork(write_until_killed) == -signal.SIGXFSZ
        assert [Path(name).suffix for name in os.listdir(tmp_path)] == [".tmp"]
    write(tmp_path / "result")
    assert os.listdir(tmp_path) == ["result"]


def test_writes_to_one_path_at_once_all_succeed(tmp_path):
    model, saved = KMeans(2, random_state=0).fit(X), []

    def save_often():
        saved.extend(model.save(tmp_path / "model") for _ in range(25))

    savers = [threading.Thread(target=save_often) for _ in range(4)]
    for saver in savers:
        saver.start()
    for saver in savers:
        saver.join()
    assert (len(saved), os.listdir(tmp_path)) == (100, ["model"])
