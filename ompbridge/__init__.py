"""Claude Code hooks for omp and other coding agents."""

__version__ = "0.1.0"
