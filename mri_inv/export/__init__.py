"""A run as one file for other people: a page, an ONNX graph, or a zip."""
