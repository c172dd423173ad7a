"""What code would load, start and do, worked out without running it."""
