"""The plugin manager: sources, catalogues, ompbridge.toml, the lock, the resolver and the store."""
