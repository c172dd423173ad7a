"""A report as JSON, as SARIF, and summed up."""
