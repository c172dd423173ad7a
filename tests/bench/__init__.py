"""The benchmark: `sh tests/run --bench [calls start worker hook audit stats]`. See docs/performance.md."""
