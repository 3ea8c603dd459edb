"""Loading many small objects."""

import subprocess
import sys
from ctypes import c_double
from pathlib import Path

import pytest

from ren import RenError
from ren.backends.llvm.codegen import compile_object
from ren.backends.llvm.loader import LoadedCode
from ren.runtime.target import Target

HOST = Target.host()


def scaling(factor):
    """It has a constant, in a section apart from its code, and calls the C library."""
    text = f"""define double @f(double %x) {{
      %y = fmul double %x, {factor}.125
      %z = frem double %y, 1000.0
      ret double %z
    }}"""
    return compile_object(text, HOST)


def load(code):
    return LoadedCode(code, HOST, ["f"]).function("f", c_double, c_double)


def test_code_loads_when_the_free_pages_lie_far_apart():
    """Every gap is filled, and then single pages are freed, with 3 GiB between each two."""
    script = """if True:
        import mmap, sys
        from ctypes import c_double
        from ren.backends.llvm.loader import LoadedCode, Target

        def reserve(size):
            return mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE, prot=0)

        def load():
            return LoadedCode(code, Target.host(), ["f"]).function("f", c_double, c_double)

        code, page = sys.stdin.buffer.read(), mmap.PAGESIZE
        kept = [load(), *(reserve(page) for _ in range(4000))]
        holes = []
        for _ in range(20):
            kept.append(reserve(3 << 30))
            holes.append(reserve(page))
            kept += [reserve(page) for _ in range(520)]
        del holes
        kept += [load() for _ in range(10)]
        print(kept[-1](8.0))
    """
    done = subprocess.run([sys.executable, "-c", script], input=scaling(3), capture_output=True)
    assert (done.stdout, done.stderr) == (b"25.0\n", b"")


def test_objects_with_one_symbol_stay_apart_and_go_one_by_one():
    def executable_bytes():
        rows = (line.split() for line in Path("/proc/self/maps").read_text().splitlines())
        spans = (row[0].split("-") for row in rows if "x" in row[1] and len(row) == 5)
        return sum(int(end, 16) - int(start, 16) for start, end in spans)

    functions = {factor: load(scaling(factor)) for factor in range(80)}
    before = executable_bytes()
    for factor in range(0, 80, 2):
        del functions[factor]
    assert executable_bytes() <= before - 40 * 4096
    assert all(function(8.0) == 8 * factor + 1 for factor, function in functions.items())


def test_a_load_that_fails_harms_no_other():
    kept = load(scaling(2))
    text = "declare void @absent()\ndefine void @f() {\n call void @absent()\n ret void\n}"
    for code in b"not an object", scaling(3)[:200], compile_object(text, HOST):
        with pytest.raises(RenError, match="cannot load"):
            load(code)
    assert (kept(8.0), load(scaling(3))(8.0)) == (17, 25)
