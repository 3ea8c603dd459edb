"""`REN_TEST_GPU=cuda` runs the tests of ring programs on that device instead."""

import os
import subprocess
import sysconfig
from pathlib import Path

import pytest

from ren import Device, RenError
from support.tools import missing, require


@pytest.fixture(scope="session")
def vulkan():
    try:
        Device.open("vulkan")
    except RenError as error:
        missing(f"Vulkan ({error})")
    return "vulkan"


@pytest.fixture(scope="session")
def mock_cuda():
    """The name of a CUDA device whose driver is a mock."""
    try:
        from cuda import bindings

        from support.mock_cuda import ORDINAL, MockCuda
    except ImportError:
        missing("cuda-bindings")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bindings, "driver", MockCuda())
        Device.open(f"cuda:{ORDINAL}")
    return f"cuda:{ORDINAL}"


@pytest.fixture
def gpu(request):
    """Mesa takes about half a second to compile a transform, so the mock gets the most cases."""
    return os.environ.get("REN_TEST_GPU") or request.getfixturevalue(request.param)


@pytest.fixture
def validate(tmp_path):
    def check(code):
        (path := tmp_path / "module.spv").write_bytes(code)
        command = [require("spirv-val"), "--target-env", "vulkan1.2", path]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    return check


@pytest.fixture(autouse=True)
def _every_shader_is_valid(monkeypatch, validate):
    from ren.backends.spirv.writer import Writer

    finish = Writer.finish

    def finish_and_validate(writer):
        validate(code := finish(writer))
        return code

    monkeypatch.setattr(Writer, "finish", finish_and_validate)


@pytest.fixture
def assemble(tmp_path):
    """Gives what ptxas says about each function."""
    from_pypi = Path(sysconfig.get_path("purelib")).glob("nvidia/*/bin/ptxas")
    ptxas = require("ptxas", *map(str, from_pypi))

    def run(ptx):
        (path := tmp_path / "module.ptx").write_text(ptx)
        command = [ptxas, "-arch=sm_90", "-v", path, "-o", tmp_path / "module.cubin"]
        if ".entry" not in ptx:
            command.append("--compile-only")  # Or functions that no kernel calls are dropped.
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stderr

    return run
