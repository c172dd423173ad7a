"""One adapter for each harness: its events become Claude Code's, and outcomes become its replies."""
