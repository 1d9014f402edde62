"""One module per kind of target, each with its `Files`. A new module here is found by itself."""
