"""Finds the hooks that apply in a folder, and the problems that keep others from running."""
