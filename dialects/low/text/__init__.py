"""The stages of reading `low`: tokens, statements, and then IR."""
