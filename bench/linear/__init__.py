"""Benchmarks of the decompositions and linear models."""
