"""HEIR's own driver, and what its programs mean in plain integers."""

import subprocess
from importlib.util import find_spec
from pathlib import Path

import ren
from ren.translate.heir import from_heir
from support.tools import missing


def heir_opt(text, *flags):
    """It comes from `pip install --no-deps heir-py`."""
    package = find_spec("heir") or missing("heir-py")
    program = Path(package.submodule_search_locations[0], "heir-opt")
    if not program.exists():
        missing("heir-py")
    done = subprocess.run([program, *flags], input=text, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def aliases(n, **rings):
    """For `a=(17, 97)`: the coefficient `!a`, and the polynomials `!ac` and `!ae` in each form."""
    lines = []
    for name, moduli in rings.items():
        if isinstance(moduli, int):
            lines.append(f"!{name} = !mod_arith.int<{moduli} : i64>")
        else:
            limbs = ", ".join(f"!mod_arith.int<{p} : i64>" for p in moduli)
            lines.append(f"!{name} = !rns.rns<{limbs}>")
        ring = f"<coefficientType = !{name}, polynomialModulus = <1 + x**{n}>>"
        lines.append(f"!{name}c = !polynomial.polynomial<ring = {ring}>")
        lines.append(f"!{name}e = !polynomial.polynomial<ring = {ring}, form = eval>")
    return "\n".join([*lines, ""])


def root(value, n, moduli):
    if isinstance(moduli, int):
        written = f"#mod_arith.value<{value % moduli} : !mod_arith.int<{moduli} : i64>>"
    else:
        limbs = (f"#mod_arith.value<{value % p} : !mod_arith.int<{p} : i64>>" for p in moduli)
        written = f"#rns.value<[{', '.join(limbs)}]>"
    return f"#polynomial.primitive_root<value = {written}, degree = {2 * n} : i32>"


def evaluations(coefficients, psi, q):
    points = [pow(psi, 2 * k + 1, q) for k in range(len(coefficients))]
    return [sum(c * pow(x, i, q) for i, c in enumerate(coefficients)) % q for x in points]


def run(text, *arguments, device="python", entry=None, optimize=True):
    """Each argument and result is a list of integers modulo its `Q`."""
    program = ren.compile(from_heir(text, "test.mlir"), entry, device, optimize=optimize)
    labelled = zip(arguments, program.inputs, strict=True)
    polys = [ren.Poly(list(words), label.ring, device) for words, label in labelled]
    return [result.tolist() for result in program(*polys)]
