"""Outside tools that some tests need."""

import os
import shutil

import pytest


def missing(what):
    """Skip on a user's machine; CI installs every tool, so there it is a failure."""
    if os.environ.get("CI") == "true":
        pytest.fail(f"{what} is not installed")
    pytest.skip(f"needs {what}")


def require(*names):
    """The path of the first of these programs that is installed."""
    return next(filter(None, map(shutil.which, names)), None) or missing(names[0])
