"""The benchmarks of the CPU backend."""
