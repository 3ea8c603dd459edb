"""Random programs give what MLIR's own lowering gives. `python -m fuzz standard` runs more."""

import pytest

from ren.passes.convert.integers import Integers
from ren.passes.pipelines import UNROLLING, pipelining
from support.standard.judge import check
from support.standard.programs import random_program

BATCH = 50


@pytest.mark.parametrize("first", range(0, 200, BATCH))
def test_interpreted_and_native_pipelined_and_not(first):
    programs = [random_program(seed) for seed in range(first, first + BATCH)]
    assert check(programs) >= BATCH // 4  # So many are changed by the pipeliner.


def test_the_default_passes_keep_the_results():
    passes = ",".join([*UNROLLING, *pipelining("host")])
    assert check([random_program(seed) for seed in range(300, 325)], pipelining=passes) >= 8


def test_the_text_of_each_stage_means_the_same():
    assert check([random_program(seed) for seed in range(200, 215)], through_text=True)


def test_an_address_made_from_a_value_of_an_earlier_stage():
    assert check([random_program(3874)])


def test_a_wrong_sign_extension_is_noticed(monkeypatch):
    monkeypatch.setattr(Integers, "signed", Integers.unsigned)
    with pytest.raises(AssertionError, match="on python after convert-to-low"):
        check([random_program(seed) for seed in range(10)])
