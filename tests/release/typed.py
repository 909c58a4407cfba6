"""A user's script, for mypy --strict alone. That reports an ignore comment on a line with no such error."""

import numpy as np
from numpy.typing import NDArray
from typing_extensions import assert_type

import parlearn
from parlearn.recommend import RoBiRank, read_interactions

train, test = read_interactions("ratings.csv").split(test_size=0.2)
model = RoBiRank().fit(train)
assert_type(model, RoBiRank)
assert_type(model.predict(test), NDArray[np.float64])
assert_type(parlearn.__version__, str)  # known only from the compiled module's stub

RoBiRank(n_factors="many")  # type: ignore[arg-type]
model.recommend(1, count=10)  # type: ignore[call-arg]
