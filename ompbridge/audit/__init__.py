"""What a repository would execute. Inert: it reads files and does nothing else."""
