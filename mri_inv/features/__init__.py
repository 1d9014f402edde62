"""Audio to features: line spectral pairs, mel spectra and pretrained speech encoders."""
