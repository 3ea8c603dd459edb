"""From the plan to GPU kernels in `low`: what `ring-to-low{target=gpu}` does."""
