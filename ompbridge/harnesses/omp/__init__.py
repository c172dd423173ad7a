"""omp's tools."""
