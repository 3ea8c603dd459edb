import os
import signal

import pytest


@pytest.fixture(scope="session", autouse=True)
def _own_settings(tmp_path_factory):
    """Tests neither read nor fill the user's cache, and ignore the user's settings."""
    for name in ("REN_DEVICE", "REN_THREADS", "REN_CPU"):
        os.environ.pop(name, None)
    os.environ["REN_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))
    # Mesa's cache thread reads the environment, and crashes if a test changes it just then.
    os.environ["MESA_SHADER_CACHE_DISABLE"] = "true"
    # A shell's background job ignores Ctrl-C, and tests that send it would never end.
    signal.signal(signal.SIGINT, signal.default_int_handler)
