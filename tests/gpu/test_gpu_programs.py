"""Ring programs give the right words on Mesa's Vulkan driver, and as PTX under a mock CUDA."""

import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from click.testing import CliRunner

import ren
from benchmarks import gpu as benchmark
from ren import Device, Domain, Poly, RenError, RingSpec, dtypes, ntt_primes, rlwe
from ren.backends.gpu.profile import profile
from ren.passes.gpu.tiling import plan_tiles
from ren.translate.gpu import to_ptx, to_spirv
from ren.translate.native import ObjectFile
from support.ring_programs import RandomProgram
from support.spreads import check_spreading, spreading
from support.tools import missing

on_both = pytest.mark.parametrize("gpu", ["vulkan", "mock_cuda"], indirect=True)
RING = RingSpec(16, ntt_primes(16, [40, 40]))
SQUARE = """
!p = !ring.poly<16, [97, 193], coeff>
func.func @square(%x: !p) -> !p {
  %y = ring.mul %x, %x : !p
  func.return %y : !p
}"""


def cases(names, vulkan, mock_cuda):
    rows = [("vulkan", *row) for row in vulkan] + [("mock_cuda", *row) for row in mock_cuda]
    return pytest.mark.parametrize(("gpu", *names), rows, indirect=["gpu"])


def random_words(ring, seed=0):
    rng = np.random.default_rng(seed)
    words = np.array([rng.integers(p, size=ring.n) for p in ring.moduli])
    words[:, rng.random(ring.n) < 0.3] = np.array(ring.moduli)[:, None] - 1
    return words


def lowered(text, *passes):
    module = ren.parse(text)
    ren.run_pipeline(module, f"builtin.module({','.join(['ren-optimize', *passes])})")
    return ren.print_ir(module)


@cases(
    ["seed", "n"],
    vulkan=[(seed, None) for seed in range(8)],
    mock_cuda=[*((seed, None) for seed in range(8, 20)), (32, 256), (33, 512)],
)
def test_random_programs(gpu, seed, n):
    program = RandomProgram.make(seed, n)
    results = program.function(*program.polys(gpu))
    ren.realize(results)
    assert [result.tolist() for result in results] == program.expected()


@cases(
    ["stages", "bits", "threads"],
    vulkan=[(7, 31, 256), (17, 30, 128)],
    mock_cuda=[
        *((*row, 256) for row in [(7, 30), (8, 62), (9, 60), (11, 30), (13, 31), (16, 62)]),
        (11, 61, 128),
    ],
)
def test_transforms_equal_the_cpus_in_two_launches(gpu, stages, bits, threads, monkeypatch):
    driver = Device.open(gpu).driver
    monkeypatch.setattr(driver, "most_threads", threads)
    monkeypatch.setattr(driver, "code_key", (driver.code_key, threads))
    n, word = 1 << stages, dtypes.uint32 if bits == 30 else dtypes.uint64
    ring = RingSpec(n, ntt_primes(n, [bits, bits]), word)
    words = random_words(ring)
    expected = Poly.from_residues(words, ring, device="cpu").residues(Domain.NTT)
    for transform, given, wanted in ((Poly.ntt, words, expected), (Poly.intt, expected, words)):
        domain = Domain.COEFF if transform is Poly.ntt else Domain.NTT
        program = ren.compile(ren.export(transform, Poly.from_residues(given, ring, domain, gpu)))
        assert program.device == gpu
        assert np.array_equal(program.run(given)[0], wanted)
        starts = program._executable.starts
        assert len(starts) <= 2
        assert all(start.threads <= threads and start.grid[1] == 2 for start in starts)


@on_both
def test_limbs_of_every_width_share_a_launch(gpu):
    ring = RingSpec(4, [17, *ntt_primes(4, [31, 40, 62])])
    x = Poly.from_residues(random_words(ring), ring, device=gpu)
    program = ren.compile(ren.export(Poly.ntt, x))
    assert [start.grid[1] for start in program._executable.starts] == [4]
    assert np.array_equal(program(x)[0].residues(Domain.NTT), x.to("python").residues(Domain.NTT))


@pytest.mark.parametrize("threads", [128, 256])
def test_tiles_do_each_stage_once_within_every_devices_limits(threads):
    for stages in range(1, 18):
        tiles = plan_tiles(1 << stages, threads)
        done = [b + t.gap for t in tiles for each in t.rounds() for b in reversed(each.bits)]
        assert done == list(reversed(range(stages))) and len(tiles) <= 2
        for tile in tiles:
            assert tile.threads <= threads and 8 << tile.size <= 16384
            assert tile.columns >= min(3, stages)
            for window, bits in tile.rounds():
                assert set(bits) <= set(range(window, window + tile.radix_bits))
                assert window >= tile.columns or not tile.gap


@pytest.fixture(scope="module")
def seal_multiply():
    try:
        from examples.seal_bridge import Seal, ciphertext_words
    except ImportError:
        missing("tenseal")
    seal = Seal(8192, [60, 40, 40, 60])
    a, b, keys = seal.encrypt([0.5, -1.25]), seal.encrypt([3.0, 0.125]), seal.relin_keys()
    product = seal.evaluate("relinearize", seal.evaluate("multiply", a, b), keys)
    expected = ciphertext_words(seal.evaluate("rescale_to_next", product))

    def multiply(a, b, pairs):
        return rlwe.multiply(a, b, rlwe.KeySwitchKey(pairs))

    arguments = seal.polys(a), seal.polys(b), seal.key(keys).pairs
    polys = [*arguments[0], *arguments[1], *(poly for pair in arguments[2] for poly in pair)]
    return ren.export(multiply, *arguments), polys, expected


@on_both
def test_a_ciphertext_multiply_equals_seal(gpu, seal_multiply):
    text, polys, expected = seal_multiply
    parts = ren.compile(text, device=gpu)(*polys)
    assert [part.device for part in parts] == [gpu, gpu]
    assert np.array_equal([part.residues(Domain.NTT) for part in parts], expected)


def test_the_multiply_assembles_with_no_spills(seal_multiply, assemble):
    module = ren.parse(seal_multiply[0])
    ptx = to_ptx(module)  # As the device "cuda" gives it to the driver.
    spills = re.findall(r"(\d+) bytes stack frame, (\d+) bytes spill stores", assemble(ptx))
    assert len(spills) == ptx.count(".entry") > 4
    assert set(spills) == {("0", "0")}
    assert not re.search(r"\b(ld|st)\.b\d", ptx), "an access does not know its address space"
    assert to_spirv(module)[:4] == b"\x03\x02\x23\x07"


@on_both
def test_constants_are_prepared_once_and_threads_may_share_a_function(gpu):
    constant = Poly.from_residues(random_words(RING, 99), RING, device=gpu)
    scaled = ren.jit(lambda x: x * constant.ntt() + 1)

    def is_right(seed):
        x = Poly.from_residues(random_words(RING, seed), RING, Domain.NTT, gpu)
        return scaled(x).equals(x.to("python") * constant.to("python") + 1)

    assert is_right(0)
    inputs = [Poly.from_residues(random_words(RING, i), RING, Domain.NTT, gpu) for i in range(12)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(scaled, inputs))
    for x, result in zip(inputs, results, strict=True):
        assert result.equals(x.to("python") * constant.to("python") + 1)


@on_both
def test_lowered_text_runs_after_the_passes_on_low(gpu):
    text = lowered(SQUARE, "ring-to-low{target=gpu}", "canonicalize", "cse", "pipeline-loops")
    words = random_words(RingSpec(16, [97, 193]))
    expected = ren.compile(SQUARE, device="python").run(words)
    for device in gpu, "python":
        assert np.array_equal(ren.compile(text, device=device).run(words), expected)


@on_both
def test_lowered_text_takes_a_new_value_for_a_constant_argument(gpu):
    text = SQUARE.replace("%x: !p", "%x: !p, %key: !p {ring.constant}").replace("%x :", "%key :")
    program = ren.compile(lowered(text, "ring-to-low{target=gpu}"), device=gpu)
    ring = program.inputs[0].ring
    for key in 2, 5:
        (product,) = program(Poly.const(3, ring, gpu), Poly.const(key, ring, gpu))
        assert product.tolist() == [3 * key, *[0] * 15]


@pytest.mark.parametrize(
    ("old", "new"),
    [("workgroup_size(8,", "workgroup_size(4,"), ("%records:", "%more: reg<ren.ptr>, %records:")],
)
def test_an_edited_kernel_must_fit_its_dispatch(old, new, mock_cuda):
    text = lowered(SQUARE, "ring-to-low{target=gpu}").replace(old, new)
    with pytest.raises(RenError, match="must take ptr, ptr, i64, in workgroups of 8 threads"):
        ren.compile(text, device=mock_cuda)


def test_lowered_text_runs_beside_a_hosts_function(mock_cuda):
    text = lowered(SQUARE + "func.func @other() { func.return }", "ring-to-low{target=gpu}")
    assert ".entry" in to_ptx(ren.parse(text), entry="square")
    assert ".func other(" in to_ptx(ren.parse(text), entry="other")
    program = ren.compile(text, "square", mock_cuda)
    assert program(Poly.const(3, program.inputs[0].ring, mock_cuda))[0].tolist() == [9, *[0] * 15]


def test_lowered_text_is_refused_by_the_other_kind_of_device(mock_cuda):
    for_gpu = lowered(SQUARE, "ring-to-low{target=gpu}")
    with pytest.raises(RenError, match="@square is lowered for a GPU; "):
        ren.compile(for_gpu, device="cpu")
    with pytest.raises(RenError, match="@square is lowered for the devices vulkan and cuda"):
        ObjectFile(ren.parse(for_gpu))
    with pytest.raises(RenError, match=r"is lowered for a CPU; .*ring-to-low\{target=gpu\}"):
        ren.compile(lowered(SQUARE, "ring-to-low"), device=mock_cuda)


@pytest.mark.parametrize("translate", [to_ptx, to_spirv])
def test_text_for_a_cpu_is_not_translated_for_a_gpu(translate):
    with pytest.raises(RenError, match="@square is lowered for a CPU; start from its ring IR"):
        translate(ren.parse(lowered(SQUARE, "ring-to-low")))


@pytest.mark.parametrize("translate", [to_ptx, to_spirv])
def test_standard_mlir_is_converted_on_the_way(translate):
    text = "func.func @f(%x: i32) -> i32 { %y = arith.muli %x, %x : i32 return %y : i32 }"
    assert translate(ren.parse(text)) == translate(ren.parse(lowered(text, "convert-to-low")))


def test_a_host_is_not_translated_for_a_gpu():
    host = SQUARE.replace("  func.return", '  "test.op"() : () -> ()\n  func.return')
    with pytest.raises(RenError, match="@square is not a function of ring ops alone"):
        to_ptx(ren.parse(host))


@on_both
def test_a_profile_names_each_kernel_and_leaves_the_results_right(gpu):
    program = ren.compile(SQUARE, device=gpu)
    x = Poly(list(range(16)), program.inputs[0].ring, gpu)
    (y,) = program(x)
    expected = y.tolist()
    report = str(profile(program._executable, [x._storage()[0].memory], [y._storage()[0].memory]))
    assert re.search(r"^intt_i32q30\S+ +1 +2 .*%$", report, re.M)
    assert "4 limb transforms" in report and y.tolist() == expected


def test_a_batch_is_split_at_the_limit_of_the_grid(mock_cuda, monkeypatch):
    monkeypatch.setattr("ren.passes.gpu.program.MAX_RECORDS", 2)
    ring = RingSpec(4, ntt_primes(4, [20] * 5))
    x = Poly([1, 2, 3, 4], ring, mock_cuda)
    program = ren.compile(ren.export(lambda x: x + x, x))
    assert sorted(start.grid[1] for start in program._executable.starts) == [1, 2, 2]
    assert program(x)[0].tolist() == [2, 4, 6, 8]


@on_both
def test_spreads(gpu):
    check_spreading(ren.compile(spreading(RING[:1]), device=gpu), RING[:1], gpu)


def test_the_benchmark_checks_and_profiles_a_multiply(vulkan):
    result = CliRunner().invoke(benchmark.main, ["--log-degree=1"], catch_exceptions=False)
    assert re.search(r"launches, [1-9]\d+ limb transforms\n(.*\n)+hybrid multiply: ", result.stdout)
