"""Phones in ARPAbet, the IPA or SAMPA, under the listener's names."""

import re
import unicodedata
from collections.abc import Sequence

from mri_inv.features.phones import IPA, PHONES


def _table(pairs: str) -> dict[str, str]:
    return {symbol: name for symbol, _, name in (each.rpartition("=") for each in pairs.split())}


_PLAIN = {letter: letter for letter in "pbmfvtdnszkglrw"} | _table("j=y h=hh")
_ARPABET = {name: name for name in PHONES[1:]} | _table(
    "ax=ah ax-h=ah ix=ih axr=er ux=uw el=l em=m en=n eng=ng nx=n dx=d hv=hh q=hh "
    "pcl=p bcl=b tcl=t dcl=d kcl=k gcl=g"
)
_IPA = {symbol: name for name, symbol in IPA.items()} | _table(
    "ə=ah ɐ=ah ɚ=er ɜ=er e=eh a=aa ɒ=aa o=ow ʉ=uw əʊ=ow ej=ey aj=ay ɔj=oy aw=aw ow=ow əw=ow "
    "ɫ=l ɾ=d ʧ=ch ʤ=jh c=k ɟ=g ɲ=n ʎ=l ç=hh ɱ=m ʔ=hh"
)
_SAMPA = _table(
    "i=iy I=ih eI=ey E=eh e=eh {=ae A=aa Q=aa O=ao oU=ow @U=ow U=uh u=uw V=ah @=ah 3=er 3`=er "
    "aI=ay OI=oy aU=aw T=th D=dh S=sh Z=zh tS=ch dZ=jh N=ng r\\=r"
)
_MARKS = re.compile(r"[:\u02b0-\u036f]")
"""Of length, stress and aspiration, and all other diacritics."""


def english_phones(symbols: Sequence[str]) -> list[str | None]:
    """By the one alphabet that knows most of them. None stands for a symbol that it lacks."""
    bare = [_MARKS.sub("", unicodedata.normalize("NFC", each)) for each in symbols]
    readings = [[_ARPABET.get(each.lower().rstrip("012")) for each in bare]]
    readings += [list(map((_PLAIN | table).get, bare)) for table in (_IPA, _SAMPA)]
    # SAMPA's capitals are letters of ARPAbet too, but there all letters have one case.
    if any(each.islower() for each in bare) and any(each.isupper() for each in bare):
        readings.reverse()
    return min(readings, key=lambda names: names.count(None))
