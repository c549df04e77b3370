"""Timings and accuracy figures on public data. docs/benchmarks.md has the results."""
