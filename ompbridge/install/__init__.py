"""Writes the bridge into a harness, and takes it out again."""
