"""One module per kind of target, with its `Preparation`. A new one is found by itself."""
