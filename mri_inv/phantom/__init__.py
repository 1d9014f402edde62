"""A simulated speaker, for the demo, tests and benchmarks."""
