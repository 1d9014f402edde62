"""MOCHA-TIMIT (Wrench): 460 sentences in EMA at 500 Hz, with a coil on the velum.

Get it from the Centre for Speech Technology Research, Edinburgh (non-commercial use). Positions are
in 0.01 mm, and x grows backward.
"""

from mri_inv.corpus.layout import Layout

CHANNELS = (
    *("ui_x", "li_x", "ul_x", "ll_x", "tt_x", "ui_y", "li_y", "ul_y", "ll_y", "tt_y"),
    *("tb_x", "td_x", "v_x", "****", "bn_x", "tb_y", "td_y", "v_y", "****", "bn_y"),
)
"""Their order in a file, for copies that have lost the header."""

_COILS = {"ul": "UL", "ll": "LL", "li": "JAW", "tt": "T1", "tb": "T2", "td": "T3", "v": "V"}

LAYOUT = Layout(
    name="mocha",
    stems=r"(?P<recording>(?P<speaker>[fm][a-z]{3}\d)_\d{3})",
    movements=(".ema", ".bvh"),
    est_channels={
        f"{theirs}_{axis}": (f"{ours}_{axis}", factor)
        for theirs, ours in _COILS.items()
        for axis, factor in (("x", -0.01), ("y", 0.01))
    },
)
