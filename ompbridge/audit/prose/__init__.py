"""Text that a model is given, prepared for the rules that read it."""
