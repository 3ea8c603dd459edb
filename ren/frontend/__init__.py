"""Whole programs from Python: `jit`, `export` and `compile`."""
