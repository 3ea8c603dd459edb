"""Calls, loops and operands on a GPU."""

import pytest

import ren
from ren import Poly
from support.call_programs import CallProgram
from support.ring_text import after, run_text


@pytest.mark.parametrize(
    ("seed", "pipeline"),
    [(0, ""), (1, ""), (2, "ren-pipeline"), (3, "ren-optimize,ring-to-low{target=gpu}")],
)
def test_random_programs(vulkan, seed, pipeline):
    program = CallProgram(seed)
    polys = [Poly(values, ring, vulkan) for values, ring in program.inputs]
    compiled = ren.compile(after(program.text, pipeline), device=vulkan)
    for _ in range(2):
        assert [each.clone("python").tolist() for each in compiled(*polys)] == program.expected


def test_on_cuda(mock_cuda):
    program = CallProgram(1)
    polys = [Poly(values, ring, mock_cuda) for values, ring in program.inputs]
    assert run_text(program.text, polys, mock_cuda) == program.expected
