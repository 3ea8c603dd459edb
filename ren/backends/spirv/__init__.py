"""From `low` to SPIR-V 1.5 binaries, for Vulkan 1.2."""
