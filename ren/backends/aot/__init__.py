"""Ahead-of-time compilation: objects for C and C++ programs, which need no Python."""
