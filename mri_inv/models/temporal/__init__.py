"""Models with wide acoustic context: `sequence`, its causal form, and `pretrained`."""
