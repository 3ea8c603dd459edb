"""The commands: thin layers of click over the driver."""
