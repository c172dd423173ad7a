"""This machine: ompbridge's directories, config.toml, and careful reads and writes."""
