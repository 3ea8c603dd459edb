"""Running functions that came from MLIR's standard dialects, on numbers and NumPy arrays."""
