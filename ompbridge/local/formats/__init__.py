"""Reading and editing the file formats of other programs."""
