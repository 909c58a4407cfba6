"""Default settings on MovieLens."""

import pytest

from parlearn.recommend import MatrixFactorization, read_interactions


@pytest.mark.parametrize("solver", ["sgd", "hogwild", "nomad", "als", "ccd", "ccd++"])
def test_ml_100k(data_dir, solver):
    train, test = (read_interactions(data_dir / "ml-100k" / f"u1.{part}.xz") for part in ("base", "test"))
    assert -MatrixFactorization(solver=solver, random_state=0).fit(train).score(test) <= 0.925


def test_ml_1m(data_dir):
    train, test = read_interactions(data_dir / "ml-1m" / "ratings-notime.dat.xz").split(0.2, random_state=0)
    assert -MatrixFactorization(random_state=0).fit(train).score(test) <= 0.848
