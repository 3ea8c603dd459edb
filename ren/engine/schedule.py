"""The order of the steps."""

PIPELINES: dict[str, tuple[str, ...]] = {}
