"""The dialects. Each is imported only when a file or a pass needs it."""
