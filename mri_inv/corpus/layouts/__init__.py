"""One module per corpus, each with a `LAYOUT`. A new module here is found by itself."""
