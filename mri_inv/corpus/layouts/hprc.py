"""The Haskins Production Rate Comparison corpus (Tiede et al. 2017): EMA of eight speakers.

Get it from Haskins Laboratories. Each MView `.mat` holds both coils and sound. A sentence is read
more than once, at a normal and at a fast rate.
"""

from mri_inv.corpus.layout import Layout

LAYOUT = Layout(
    name="hprc",
    stems=r"(?P<recording>(?P<speaker>[fm]\d\d)_(?P<text>b\d\d_s\d\d)_r\d\d_[nf])",
    movements=(".mat",),
)
