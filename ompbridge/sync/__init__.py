"""One plan of file changes for every harness, Claude Code included: compared, shown and applied."""
