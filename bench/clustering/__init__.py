"""Benchmarks of clustering, nearest neighbours and the eigensolver."""
