"""The x86-64 CPUs that LLVM knows, each with the extensions that our code could be given.

llvmlite cannot be asked, and LLVM ends the process when it meets a name that it does not know.
"""

_V1 = "sse2"
_V2 = f"{_V1} sse3 ssse3 sse4.1 sse4.2 popcnt cx16"
_AVX = f"{_V2} avx"
_V3 = f"{_AVX} avx2 bmi bmi2 f16c fma lzcnt movbe"
_V4 = f"{_V3} avx512f avx512bw avx512cd avx512dq avx512vl"
_BULLDOZER = f"{_AVX} sse4a lzcnt xop fma4"
_ICE_LAKE = f"{_V4} gfni avx512ifma avx512vbmi avx512vbmi2 avx512vnni avx512bitalg"

_FAMILIES = {
    "x86-64 generic k8 opteron athlon64 athlon-fx": _V1,
    "nocona k8-sse3 opteron-sse3 athlon64-sse3": f"{_V1} sse3",
    "core2": f"{_V1} sse3 ssse3",
    "penryn": f"{_V1} sse3 ssse3 sse4.1",
    "bonnell atom": f"{_V1} sse3 ssse3 movbe",
    "amdfam10 barcelona": f"{_V1} sse3 sse4a popcnt lzcnt",
    "btver1": f"{_V1} sse3 ssse3 sse4a popcnt lzcnt",
    "x86-64-v2 nehalem corei7 westmere": _V2,
    "silvermont slm goldmont goldmont-plus": f"{_V2} movbe",
    "tremont": f"{_V2} movbe gfni",
    "sandybridge corei7-avx": _AVX,
    "ivybridge core-avx-i": f"{_AVX} f16c",
    "btver2": f"{_AVX} sse4a bmi f16c lzcnt movbe",
    "bdver1": _BULLDOZER,
    "bdver2 bdver3": f"{_BULLDOZER} bmi f16c fma tbm",
    "bdver4": f"{_BULLDOZER} {_V3} tbm",
    "x86-64-v3 haswell core-avx2 broadwell skylake": _V3,
    "znver1 znver2 znver3": f"{_V3} sse4a",
    "alderlake raptorlake meteorlake gracemont": f"{_V3} gfni avxvnni",
    "arrowlake arrowlake-s lunarlake pantherlake": f"{_V3} gfni avxvnni avxifma",
    "sierraforest grandridge clearwaterforest": f"{_V3} gfni avxvnni avxifma",
    "knl knm": f"{_V3} avx512f avx512cd",
    "x86-64-v4 skylake-avx512 skx": _V4,
    "cascadelake cooperlake": f"{_V4} avx512vnni",
    "cannonlake": f"{_V4} avx512ifma avx512vbmi",
    "icelake-client icelake-server rocketlake tigerlake": _ICE_LAKE,
    "sapphirerapids emeraldrapids graniterapids graniterapids-d": f"{_ICE_LAKE} avx512fp16",
    "diamondrapids": f"{_ICE_LAKE} avx512fp16 avx10.2 egpr ndd",
    "znver4 znver5": f"{_ICE_LAKE} sse4a",
}

X86_CPUS = {
    name: frozenset(features.split())
    for names, features in _FAMILIES.items()
    for name in names.split()
}

_LADDER = "sse", "sse2", "sse3", "ssse3", "sse4.1", "sse4.2", "avx", "avx2 fma f16c", "avx512f"
"""Each rung needs all below it, and the rest of AVX-512 needs them all."""
_HEIGHTS = {name: height for height, names in enumerate(_LADDER) for name in names.split()}
_AVX512 = {name for each in X86_CPUS.values() for name in each if name.startswith("avx512")}


def lost_with(feature: str) -> frozenset[str]:
    """When LLVM takes a feature away, it also takes those that need it."""
    if feature not in _HEIGHTS:
        return frozenset([feature])
    higher = (name for name, height in _HEIGHTS.items() if height > _HEIGHTS[feature])
    return frozenset([feature, *higher, *_AVX512])
