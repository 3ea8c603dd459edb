"""Every op of `low`, and the dialect that holds them."""

from xdsl.ir import Dialect

from ren.dialects.low.attributes import ValueRef, Word
from ren.dialects.low.ops.base import LowOp, effects_of, is_consumed
from ren.dialects.low.ops.body_checks import check_body
from ren.dialects.low.ops.branches import (
    BranchOp,
    CondBranchOp,
    FenceOp,
    ScheduleBeginOp,
    ScheduleEndOp,
    ScheduleMarker,
    SchedulePhaseOp,
)
from ren.dialects.low.ops.calls import CallOp, InvokeOp
from ren.dialects.low.ops.functions import (
    BODY_CHECKS,
    CodeOwner,
    DeclOp,
    FragmentOp,
    FuncOp,
    FunctionLike,
    KernelOp,
    ReturnOp,
    enclosing_function,
)
from ren.dialects.low.ops.instructions import (
    ConstOp,
    InstructionOp,
    MemoryAccess,
    constant_value,
    instruction,
    make_constant,
)
from ren.dialects.low.ops.registers import (
    AbiInput,
    AssumeOp,
    ConcatOp,
    CopyOp,
    LiveInOp,
    MoveOp,
    ResourceOp,
    SliceOp,
)
from ren.dialects.low.ops.storage import AddressOp, ReloadOp, ReserveOp, SpillOp, ViewOp
from ren.dialects.low.ops.structured import ConditionOp, ForOp, IfOp, WhileOp, YieldOp
from ren.dialects.low.ops.symbols import TargetOp, lookup_symbol
from ren.dialects.low.types import PlainType, RegType, StorageType

__all__ = [
    "AbiInput",
    "AddressOp",
    "AssumeOp",
    "BranchOp",
    "CallOp",
    "CodeOwner",
    "ConcatOp",
    "CondBranchOp",
    "ConditionOp",
    "ConstOp",
    "CopyOp",
    "DeclOp",
    "FenceOp",
    "ForOp",
    "FragmentOp",
    "FuncOp",
    "FunctionLike",
    "IfOp",
    "InstructionOp",
    "InvokeOp",
    "KernelOp",
    "LiveInOp",
    "Low",
    "LowOp",
    "MemoryAccess",
    "MoveOp",
    "ReloadOp",
    "ReserveOp",
    "ResourceOp",
    "ReturnOp",
    "ScheduleBeginOp",
    "ScheduleEndOp",
    "ScheduleMarker",
    "SchedulePhaseOp",
    "SliceOp",
    "SpillOp",
    "TargetOp",
    "ViewOp",
    "WhileOp",
    "YieldOp",
    "constant_value",
    "effects_of",
    "enclosing_function",
    "instruction",
    "is_consumed",
    "lookup_symbol",
    "make_constant",
]

Low = Dialect(
    "low",
    [
        *(TargetOp, FuncOp, KernelOp, DeclOp, FragmentOp, CallOp, InvokeOp, ReturnOp),
        *(InstructionOp, ConstOp, CopyOp, MoveOp, SliceOp, ConcatOp, AssumeOp),
        *(LiveInOp, ResourceOp, ReserveOp, ViewOp, AddressOp, SpillOp, ReloadOp),
        *(IfOp, ForOp, WhileOp, ConditionOp, YieldOp, BranchOp, CondBranchOp),
        *(FenceOp, ScheduleBeginOp, SchedulePhaseOp, ScheduleEndOp),
    ],
    [RegType, StorageType, PlainType, Word, ValueRef],
)
BODY_CHECKS.append(check_body)
