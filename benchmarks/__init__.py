"""Every measured figure in the docs. `python -m benchmarks --help` lists them."""
