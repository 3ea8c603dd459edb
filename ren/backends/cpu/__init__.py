"""Device "cpu": `low` through LLVM, loaded into this process."""
