#!/bin/sh
echo "$CLAUDE_PLUGIN_ROOT" >> "$HOME/runs"
if grep -q kit-word; then echo REA''SON >&2; exit 2; fi
