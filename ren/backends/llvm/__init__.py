"""Machine code through LLVM. Only `emit` and the modules behind it import xdsl."""
