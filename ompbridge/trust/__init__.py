"""What the user approved, and what that means for each hook."""
