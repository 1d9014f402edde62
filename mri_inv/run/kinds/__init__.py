"""One module per kind of target, with its `Fitting`. A new one is found by itself."""
