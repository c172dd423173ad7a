"""The private records of what the user has added and agreed to."""
