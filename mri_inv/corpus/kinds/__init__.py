"""One module per kind of target, with its `Files`. A new one is found by itself."""
