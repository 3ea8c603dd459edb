"""What the Vulkan and CUDA devices share: all but the calls into their drivers."""
