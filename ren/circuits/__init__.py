"""Encrypted programs as graphs: the working form of the `ckks` dialect, and what they compute."""
