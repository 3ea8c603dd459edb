"""Passes for the standard dialects, `ring` and `low` alike. `ren.passes.low` lists them."""
