"""The `ckks` dialect: functions of encrypted vectors, before and after they have levels."""

from xdsl.ir import Dialect

from ren.dialects.ckks.ops import OPS
from ren.dialects.ckks.reader import holds_circuit
from ren.dialects.ckks.types import CiphertextType, ParamsAttr

__all__ = ["Ckks", "holds_circuit"]

Ckks = Dialect("ckks", [*OPS.values()], [CiphertextType, ParamsAttr])
