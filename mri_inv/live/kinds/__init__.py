"""One module per kind of target, with its `Pictures`. A new one is found by itself."""
