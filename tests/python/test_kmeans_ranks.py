"""KMeans with a communicator."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from parlearn._ranks import mpi as mpi_loader
from parlearn.cluster import KMeans


def test_three_ranks(launch, tmp_path):
    job = Path(__file__).with_name("kmeans_job.py")
    command = [*launch(3), sys.executable, "-m", "mpi4py", job, tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert done.returncode == 0, done.stderr
    assert "passed on 3 ranks" in done.stdout


def test_without_mpi_the_error_says_how_to_get_it(monkeypatch):
    monkeypatch.setattr(mpi_loader, "is_built", lambda: False)
    mpi_loader.import_mpi.cache_clear()
    with pytest.raises(ImportError, match="PARLEARN_MPI=ON"):
        KMeans(2).fit(np.eye(3), comm=object())
