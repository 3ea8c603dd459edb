"""What the parser and the printer must agree on."""

from __future__ import annotations

import re
from collections.abc import Mapping

from ren.dialects.low import descriptors
from ren.dialects.low.attributes import DOTTED_NAME
from ren.dialects.low.descriptors import DescriptorSet

SHORT_NAMES = {
    **{f"low.{name}": name for name in ("return", "copy", "move", "slice", "concat")},
    "low.live_in": "live_in",
    "low.resource": "resource",
    "low.storage.reserve": "storage",
    "low.storage.view": "storage_view",
    "low.storage.address": "storage_address",
}
"""The names that ops have in an asm body."""

_DEFAULTS = {"offset": 0, "detached": False}


def without_defaults(entries: Mapping[str, object]) -> dict[str, object]:
    def is_default(key: str, value: object) -> bool:
        return type(value) is type(_DEFAULTS.get(key)) and value == _DEFAULTS[key]

    return {key: value for key, value in entries.items() if not is_default(key, value)}


def fragment_set(text: str) -> DescriptorSet:
    """That of the first register class in the text, or a wider one if later classes need it."""
    classes = list(dict.fromkeys(re.findall(rf"\breg\s*<\s*({DOTTED_NAME})", text)))
    family = list(descriptors.family_sets(classes[0])) if classes else []
    fitting = [each for each in family if all(name in each.classes for name in classes)]
    return (fitting or family or [descriptors.descriptor_set(descriptors.SPIRV)])[0]
