"""The passes, in folders by level. Each folder lists its own in `PASSES`."""
