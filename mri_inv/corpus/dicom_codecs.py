"""A pydicom plugin that decodes with imagecodecs what pydicom and Pillow cannot.

pydicom's usual plugin for these kinds of JPEG is under the GPL.
"""

from functools import cache
from typing import Any

from pydicom import uid
from pydicom.pixels import get_decoder

_NAME = "imagecodecs"
_DECODERS = {
    uid.JPEGExtended12Bit: "jpeg_decode",
    uid.JPEGLossless: "jpeg_decode",
    uid.JPEGLosslessSV1: "jpeg_decode",
    uid.JPEGLSLossless: "jpegls_decode",
    uid.JPEGLSNearLossless: "jpegls_decode",
    uid.HTJ2KLossless: "jpeg2k_decode",
    uid.HTJ2KLosslessRPCL: "jpeg2k_decode",
    uid.HTJ2K: "jpeg2k_decode",
}


@cache
def plugin_for(syntax: uid.UID) -> str:
    """The name of this plugin if `syntax` needs it, and else "", which lets pydicom choose."""
    if not is_available(syntax):
        return ""
    get_decoder(syntax).add_plugin(_NAME, (__name__, "decode_frame"))
    return _NAME


def is_available(syntax: str) -> bool:
    return syntax in _DECODERS


def decode_frame(encoded: bytes, runner: Any) -> bytes:
    import imagecodecs

    pixels = getattr(imagecodecs, _DECODERS[runner.transfer_syntax])(encoded)
    runner.set_option("bits_allocated", 8 * pixels.itemsize)
    if pixels.ndim == 3:
        runner.set_options(planar_configuration=0, photometric_interpretation="RGB")
    return pixels.tobytes()
