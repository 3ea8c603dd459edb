"""What the passes do to ops that are not `low`: the standard dialects, `ring` and hosts."""
