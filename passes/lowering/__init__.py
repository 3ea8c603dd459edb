"""From the plan to `low`: modular arithmetic, transforms, and the code that launches them."""
