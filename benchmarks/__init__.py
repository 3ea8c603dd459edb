"""Ren beside its peers. Each module is a command: `python -m benchmarks.NAME`."""
