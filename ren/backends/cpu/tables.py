"""The contents of tables."""

from __future__ import annotations

from typing import Any

from numpy.typing import NDArray

from ren.runtime.tables import Table


def contents(table: Table) -> NDArray[Any]:
    return table.contents()
