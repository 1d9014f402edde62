"""Your own recordings: a folder named after the speaker, with files paired by name.

The files may lie side by side, or in subfolders named after what they hold.
"""

from mri_inv.corpus.layout import Layout

LAYOUT = Layout(
    name="folder",
    stems=r"(?P<recording>.+?)(_video|_audio|_withaudio)?",
    subfolders=(
        r"(avi|mp4|video|movie|mri|dicom|dcm|tiff?|npy|h5|hdf5|recon|nifti|nii"
        r"|frame|image|picture|png|jpe?g|bmp|ema|pos|rawpos|mat|csv"
        r"|wav|flac|audio|sound|trans|textgrid|lab|label)(s|_?files)?"
    ),
)
