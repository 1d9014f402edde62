"""A talking 3D head driven by EMA coils: one rig for the video export and the browser."""
