"""What happened: hook runs, tool calls and usage. Local only; never prompts, file contents or tool output."""
