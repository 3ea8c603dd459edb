"""Compile program.mlir from the `calc` dialect down to machine code, and run it on 1 + X."""

from pathlib import Path

import ren
from ren.driver import load_plugin

HERE = Path(__file__).parent


def main():
    load_plugin(str(HERE / "calc.py"))
    module = ren.parse_file(HERE / "program.mlir")
    ren.run_pipeline(module, "expand-powers,calc-to-ring{n=8 moduli=65537,786433}")
    program = ren.compile(module)
    (result,) = program(ren.Poly([1, 1, 0, 0, 0, 0, 0, 0], program.inputs[0].ring))
    print(result.to_centered_list())


if __name__ == "__main__":
    main()
