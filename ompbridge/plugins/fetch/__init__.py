"""From a source to its files: git, archives, npm and folders."""
