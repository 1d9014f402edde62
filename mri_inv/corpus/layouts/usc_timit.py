"""USC-TIMIT (Narayanan et al. 2014): 460 sentences, in MRI by ten speakers and in EMA by four.

Get `USC-TIMIT.zip` from zenodo.org/records/19422914 (CC BY 4.0). It need not be unpacked.
"""

from mri_inv.corpus.layout import Layout

LAYOUT = Layout(
    name="usc-timit",
    stems=(
        r"(?P<recording>usctimit_(?P<kind>mri|ema)_(?P<speaker>[fm]\d+)"
        r"_(?P<first>\d{3,})_(?P<last>\d{3,}))"
        r"(_withaudio)?"
    ),
    movements=(".avi", ".mat"),
    subfolders="avi_withaudio",
    pixel_mm=2.9,
)
