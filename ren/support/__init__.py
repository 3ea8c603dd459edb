"""Small tools that know nothing of rings or IR."""
