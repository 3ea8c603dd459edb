"""The exact step of modulo scheduling. Only this package needs NumPy and the SAT solver."""
