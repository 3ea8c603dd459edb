"""A fixture that runs the three commands."""

import pytest
from click.testing import CliRunner

from ren.tools import opt, run, translate

COMMANDS = {"ren-opt": opt.main, "ren-run": run.main, "ren-translate": translate.main}


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Runs a command line in this process, in a folder of its own."""
    monkeypatch.chdir(tmp_path)

    def invoke(line, *more, input=""):
        name, *arguments = line.split()
        arguments += map(str, more)
        return CliRunner().invoke(COMMANDS[name], arguments, input, catch_exceptions=False)

    return invoke
