"""One conversation: selects handlers, runs them together, and keeps transcript and state."""
