"""Benchmarks of the recommenders and rankers."""
