"""The order of the steps, and the way from a lazy graph to a result."""
