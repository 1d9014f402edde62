"""One module per kind of target, with its `Scoring`. A new one is found by itself."""
