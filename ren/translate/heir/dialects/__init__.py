"""HEIR's `polynomial`, `mod_arith` and `rns` dialects, for `ren-translate --from heir`.

xdsl has other dialects under two of these names, so they are read in a context of their own.
"""
