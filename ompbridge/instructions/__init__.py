"""CLAUDE.md files, rules and the output style: the text that Claude Code gives its model unasked."""
