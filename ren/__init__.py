"""Ren: a compiler from polynomial-ring arithmetic to machine code."""
