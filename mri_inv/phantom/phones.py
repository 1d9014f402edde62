"""The speaker's phones, in ARPAbet, and what each asks of the articulators.

Lengths are in pixels of 2.9 mm. An articulator that a phone does not name is free during it.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

Aim = Mapping[str, float]
"""Targets by articulator; `tract.Posture` says what each means."""


class Constriction(NamedTuple):
    """An organ brought to within `gap` of the wall; a negative gap presses against it."""

    organ: Literal["lips", "tip", "body"]
    gap: float
    place: float = 0.0
    """How far the lower lip is drawn back, or how far the tip lies behind the alveolar ridge."""


@dataclass(frozen=True)
class Phone:
    """`aims` follow one another: a diphthong has two. `share` is how common the phone is."""

    manner: Literal["vowel", "glide", "lateral", "nasal", "fricative", "stop", "affricate"]
    seconds: float
    share: float
    aims: tuple[Aim, ...] = ({},)
    constriction: Constriction | None = None
    voiced: bool = True


def _shape(
    jaw: float, front: float, high: float, root: float, opening: float, rounding: float
) -> Aim:
    return {
        "jaw": jaw,
        "front": front,
        "high": high,
        "root": root,
        "opening": opening,
        "rounding": rounding,
        "larynx": -0.9 * rounding,
    }


_IY = _shape(0.8, 2.6, 2.9, 1.3, 2.0, 0.0)
_IH = _shape(1.3, 1.6, 1.8, 0.8, 2.1, 0.0)
_EY = _shape(1.8, 2.2, 2.0, 0.2, 2.8, 0.0)
_EH = _shape(2.5, 1.9, 0.7, -1.2, 3.0, 0.0)
_AE = _shape(3.9, 1.7, -1.0, -2.2, 3.4, 0.0)
_AA = _shape(3.7, -2.2, -1.0, -1.3, 2.4, 0.05)
_AO = _shape(3.0, -2.8, -0.6, -1.7, 0.7, 0.75)
_AH = _shape(2.3, -1.9, -0.3, -0.3, 1.6, 0.15)
_OW = _shape(1.9, -2.8, 1.0, -0.2, 0.3, 1.0)
_UH = _shape(1.3, -1.8, 1.8, 0.3, 0.4, 0.7)
_UW = _shape(0.8, -1.3, 2.6, 1.5, 0.2, 1.0)
_AX = _shape(1.6, -0.2, 0.6, 0.4, 1.6, 0.2)
_ER = _shape(0.8, 0.7, 1.7, -2.6, 0.6, 0.6)

NEUTRAL = _AX
REST = _shape(0.8, 0.5, 1.2, 0.2, 0.8, 0.1)

_LABIAL = ({"jaw": 0.9},), Constriction("lips", -0.5)
_LABIODENTAL = ({"jaw": 0.7},), Constriction("lips", 0.25, 1.0)
_DENTAL = ({"jaw": 1.4, "high": 0.2},), Constriction("tip", 0.35, -1.3)
_ALVEOLAR = ({"jaw": 0.8, "front": 0.9},), Constriction("tip", -0.5)
_SIBILANT = ({"jaw": 0.3, "front": 0.6, "high": 0.1},), Constriction("tip", 0.35)
_DOMED = ({"jaw": 0.4, "front": 1.4, "high": 1.5, "opening": 2.2, "rounding": 0.6},)
_POSTALVEOLAR = _DOMED, Constriction("tip", 0.45, 2.4)
_AFFRICATE = _DOMED, Constriction("tip", -0.5, 2.2)
_VELAR = ({"high": 2.6, "root": 0.6},), Constriction("body", -0.5)
_LATERAL = ({"front": -1.9, "high": -0.6},), Constriction("tip", -0.1)
_RHOTIC = (_ER,), Constriction("tip", 0.85, 4.6)

VOWELS = {
    "iy": Phone("vowel", 0.125, 5.0, (_IY,)),
    "ih": Phone("vowel", 0.090, 6.0, (_IH,)),
    "eh": Phone("vowel", 0.110, 3.5, (_EH,)),
    "ae": Phone("vowel", 0.155, 3.5, (_AE,)),
    "aa": Phone("vowel", 0.150, 3.0, (_AA,)),
    "ao": Phone("vowel", 0.150, 2.2, (_AO,)),
    "ah": Phone("vowel", 0.100, 2.5, (_AH,)),
    "uh": Phone("vowel", 0.090, 0.9, (_UH,)),
    "uw": Phone("vowel", 0.130, 2.2, (_UW,)),
    "er": Phone("vowel", 0.135, 2.8, *_RHOTIC),
    "ey": Phone("vowel", 0.150, 2.4, (_EY, _IY)),
    "ay": Phone("vowel", 0.180, 2.4, (_AA, _IH)),
    "oy": Phone("vowel", 0.190, 0.6, (_AO, _IH)),
    "aw": Phone("vowel", 0.190, 0.9, (_AE, _OW)),
    "ow": Phone("vowel", 0.155, 2.0, (_OW, _UW)),
    "ax": Phone("vowel", 0.065, 0.0, (_AX,)),
}
CONSONANTS = {
    "p": Phone("stop", 0.110, 2.6, *_LABIAL, voiced=False),
    "b": Phone("stop", 0.075, 2.2, *_LABIAL),
    "m": Phone("nasal", 0.080, 3.3, *_LABIAL),
    "f": Phone("fricative", 0.110, 2.0, *_LABIODENTAL, voiced=False),
    "v": Phone("fricative", 0.070, 1.8, *_LABIODENTAL),
    "th": Phone("fricative", 0.100, 0.7, *_DENTAL, voiced=False),
    "dh": Phone("fricative", 0.055, 2.2, *_DENTAL),
    "t": Phone("stop", 0.100, 6.0, *_ALVEOLAR, voiced=False),
    "d": Phone("stop", 0.065, 4.0, *_ALVEOLAR),
    "n": Phone("nasal", 0.070, 6.5, *_ALVEOLAR),
    "s": Phone("fricative", 0.120, 5.0, *_SIBILANT, voiced=False),
    "z": Phone("fricative", 0.090, 3.0, *_SIBILANT),
    "sh": Phone("fricative", 0.125, 1.3, *_POSTALVEOLAR, voiced=False),
    "zh": Phone("fricative", 0.090, 0.2, *_POSTALVEOLAR),
    "ch": Phone("affricate", 0.135, 0.8, *_AFFRICATE, voiced=False),
    "jh": Phone("affricate", 0.105, 0.9, *_AFFRICATE),
    "k": Phone("stop", 0.110, 3.8, *_VELAR, voiced=False),
    "g": Phone("stop", 0.075, 1.4, *_VELAR),
    "ng": Phone("nasal", 0.080, 1.1, *_VELAR),
    "l": Phone("lateral", 0.075, 4.5, *_LATERAL),
    "r": Phone("glide", 0.075, 4.5, *_RHOTIC),
    "w": Phone("glide", 0.080, 2.0, ({**_UW, "front": -2.2, "opening": 0.2},)),
    "y": Phone("glide", 0.075, 1.1, (_IY,)),
    "hh": Phone("fricative", 0.075, 1.4, voiced=False),
}
PHONES = VOWELS | CONSONANTS
