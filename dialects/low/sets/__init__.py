"""The descriptor sets that come with Ren. Each module has `build(name)`."""
