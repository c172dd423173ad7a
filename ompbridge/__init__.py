"""Claude Code's plugins, hooks and rules for omp and other coding agents."""

__version__ = "0.3.0"
