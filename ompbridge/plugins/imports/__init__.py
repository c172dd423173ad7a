"""Traces what other programs have installed to a source and a version, for `import`."""
