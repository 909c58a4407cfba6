"""Benchmarks on several MPI ranks."""
