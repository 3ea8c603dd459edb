from pathlib import Path

import pytest
from click.testing import CliRunner

from ren.driver import load_plugin
from ren.tools.opt import main

TOY_PLUGIN = Path(__file__).parents[1] / "lit/tools/ren-opt/Inputs/toy_plugin.py"


@pytest.fixture(scope="session")
def toy_plugin():
    load_plugin(str(TOY_PLUGIN))
    return str(TOY_PLUGIN)


@pytest.fixture
def opt(toy_plugin, tmp_path, monkeypatch):
    """Runs ren-opt in this process, in a folder of its own."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, input=""):
        return CliRunner().invoke(main, list(map(str, arguments)), input, catch_exceptions=False)

    return run
