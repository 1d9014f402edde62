"""One module per kind of target, with its `Presentation`. A new one is found by itself."""
