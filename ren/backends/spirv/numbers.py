"""The numbers that the SPIR-V specification gives to what we use of it."""

from enum import IntEnum

MAGIC, VERSION = 0x07230203, 0x00010500

_RUNS = {
    5: "Name",
    11: "ExtInstImport ExtInst",
    14: "MemoryModel EntryPoint ExecutionMode Capability",
    19: "TypeVoid TypeBool TypeInt TypeFloat TypeVector",
    28: "TypeArray TypeRuntimeArray TypeStruct TypeOpaque TypePointer TypeFunction",
    41: "ConstantTrue ConstantFalse Constant",
    46: "ConstantNull",
    54: "Function FunctionParameter FunctionEnd",
    59: "Variable ImageTexelPointer Load Store",
    65: "AccessChain",
    71: "Decorate MemberDecorate",
    81: "CompositeExtract",
    113: "UConvert SConvert",
    120: "ConvertUToPtr",
    128: "IAdd FAdd ISub FSub IMul FMul UDiv SDiv FDiv UMod",
    165: "LogicalNotEqual LogicalOr LogicalAnd LogicalNot Select IEqual INotEqual",
    172: "UGreaterThan SGreaterThan UGreaterThanEqual SGreaterThanEqual",
    176: "ULessThan SLessThan ULessThanEqual SLessThanEqual",
    194: "ShiftRightLogical ShiftRightArithmetic ShiftLeftLogical BitwiseOr BitwiseXor BitwiseAnd",
    204: "BitReverse",
    224: "ControlBarrier",
    228: "AtomicStore",
    234: "AtomicIAdd",
    245: "Phi LoopMerge SelectionMerge Label Branch BranchConditional",
    253: "Return",
}
OPCODES = {name: first + i for first, run in _RUNS.items() for i, name in enumerate(run.split())}


class Capability(IntEnum):
    """Each but the first has the name of the Vulkan feature that allows it."""

    shader = 1
    shaderInt64 = 11
    shaderInt16 = 22
    shaderInt8 = 39
    storageBuffer16BitAccess = 4433
    storageBuffer8BitAccess = 4448
    bufferDeviceAddress = 5347


class Space(IntEnum):
    INPUT = 1
    WORKGROUP = 4
    PRIVATE = 6
    PUSH_CONSTANT = 9
    BUFFER = 5349


class Decoration(IntEnum):
    BLOCK = 2
    BUILT_IN = 11
    OFFSET = 35


PHYSICAL_ADDRESSING, GLSL_MEMORY_MODEL = 5348, 1
COMPUTE_MODEL, LOCAL_SIZE_MODE = 5, 17
BUILT_INS = {
    "num_workgroups": 24,
    "workgroup_id": 26,
    "local_invocation_id": 27,
    "global_invocation_id": 28,
}
VOLATILE, ALIGNED = 1, 2
WORKGROUP_SCOPE, SUBGROUP_SCOPE, ACQUIRE_RELEASE_WORKGROUP_MEMORY = 2, 3, 0x108
TOP_BIT = 75
PUSH_WORDS = 16
"""Push constants of 8 bytes. Every Vulkan device has this many."""
