"""What harnesses start: `serve`, the resident worker, and `hook`, one event a process. No CLI library is imported."""
