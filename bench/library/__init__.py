"""Benchmarks of the library as a whole."""
