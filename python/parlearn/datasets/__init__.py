"""Generated data, for examples, tests and benchmarks."""

from ._synthetic import make_ratings

__all__ = ["make_ratings"]
