"""What compiled code needs in order to run. None of it needs xdsl."""
