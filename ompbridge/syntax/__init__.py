"""Parsers for shell, Python and JavaScript, and the table of programs. Nothing here reads a file."""
