"""Files to recordings: media readers, one module per corpus layout, labels and splits."""
