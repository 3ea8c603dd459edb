"""What runs a program: the interpreters and the native devices."""
