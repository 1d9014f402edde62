"""Turn speech into moving pictures of the vocal tract."""
