"""From recordings to examples: checks, repairs, the crop, the split and the cache."""
