"""Values that a loop or an `if` carries for nothing, found through `StorageRelation`.

Their users are turned to other values; `remove_dead_code` then takes them out of the op.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from xdsl.ir import Operation, SSAValue

from ren.dialects.low.interfaces import Storage, storages
from ren.passes.low.editor import Editor

Sources = Sequence[Sequence[SSAValue | int]]
"""What is put into each storage: a value, or the number of another storage of the same op."""


def bypass_carried(op: Operation, editor: Editor) -> bool:
    """Whether any user was changed."""
    groups = storages(op)
    number = {holder: index for index, group in enumerate(groups) for holder in group.holders}
    sources = [[number.get(each.value, each.value) for each in group.sources] for group in groups]
    first_of_class: dict[int, Storage] = {}
    changed = False
    for index, (group, equal_class) in enumerate(
        zip(groups, _classes(groups, sources), strict=True)
    ):
        first = first_of_class.setdefault(equal_class, group)
        origin = _only_origin(index, sources)
        if origin is not None and not op.is_ancestor(origin.owner):
            replacements: Sequence[SSAValue] = [origin] * len(group.holders)
        else:
            replacements = first.holders
        for holder, replacement in zip(group.holders, replacements, strict=True):
            if holder is not replacement and holder.uses and editor.can_merge(holder, replacement):
                holder.replace_all_uses_with(replacement)
                changed = True
    return changed


def _only_origin(start: int, sources: Sources) -> SSAValue | None:
    """The value that a storage always holds, if all that is ever put into it is that value."""
    origin = None
    reached = [start]
    for index in reached:
        for source in sources[index]:
            if isinstance(source, int):
                if source not in reached:
                    reached.append(source)
            elif origin is None or origin is source:
                origin = source
            else:
                return None
    return origin


def _classes(groups: Sequence[Storage], sources: Sources) -> list[int]:
    """Storages of one class always hold equal values.

    All of one tuple are taken to be equal at first, and told apart by their sources until
    nothing changes. What is left together is equal by induction over the iterations.
    """
    classes = _numbered([(group.holders[0].owner, group.holders[0].type) for group in groups])
    while True:
        refined = _numbered(
            [
                (own, *(classes[each] if isinstance(each, int) else each for each in given))
                for own, given in zip(classes, sources, strict=True)
            ]
        )
        if refined == classes:
            return classes
        classes = refined


def _numbered(keys: Sequence[Hashable]) -> list[int]:
    numbers: dict[Hashable, int] = {}
    return [numbers.setdefault(key, len(numbers)) for key in keys]
