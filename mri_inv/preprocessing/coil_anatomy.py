"""Units, axes and swapped coils, as the coils' places in the mouth show them."""

from collections.abc import Iterable
from itertools import combinations

import numpy as np

from mri_inv.core.errors import InputError
from mri_inv.core.recording import Source
from mri_inv.corpus.coil_places import (
    FRONT,
    LIPS,
    TONGUE,
    Coils,
    centre,
    faces_backward,
    is_placed,
    mirrored,
    offset,
    spread,
)

_USUAL_PLACES = {
    **{"UL": (10, 4), "LL": (7, -22), "JAW": (-3, -24), "V": (-60, 0)},
    **{"T1": (-15, -9), "T2": (-29, -5), "T3": (-42, -5)},
}
"""In mm, near those of the HPRC and MOCHA-TIMIT speakers."""

_UNITS = {-3: "m", -2: "dm", -1: "cm", 1: "0.1 mm", 2: "0.01 mm", 3: "0.001 mm"}
_CLEAR_MM = 4.0
"""A coil that is out of order by less may be so in life, as a curled tongue tip is."""

Repair = tuple[Coils, list[str]]
"""The coils, and what was done to them."""


def in_millimetres(source: Source, coils: Coils) -> Repair:
    """A mouth's size varies far less than tenfold, so the distances between coils give the unit."""
    pairs = _pairs(coils)
    if not _lie_apart(coils):
        return coils, []
    size = sum(np.linalg.norm(centre(coils[a]) - centre(coils[b])) for a, b in pairs)
    usual = sum(np.linalg.norm(np.subtract(_USUAL_PLACES[a], _USUAL_PLACES[b])) for a, b in pairs)
    power = round(np.log10(size / usual))
    factor = 10.0**-power
    moves = max(np.linalg.norm(spread(coils[coil])) for pair in pairs for coil in pair)
    if not power or moves * factor > 20:
        return coils, []
    if power not in _UNITS or not 0.5 < size * factor / usual < 2:
        if len(pairs) == 1:  # two coils that were standardised can lie apart by chance
            return coils, []
        raise InputError(
            f"{source}: its coils lie {size / len(pairs):.3g} apart where {usual / len(pairs):.0f} "
            "mm is usual, so its unit is unknown; convert the positions to mm"
        )
    scaled = {coil: each * np.float32(factor) for coil, each in coils.items()}
    return scaled, [f"positions are in {_UNITS[power]}, and were converted to mm"]


def in_anatomical_order(source: Source, coils: Coils) -> Repair:
    """Coils in mm, turned so that x is forward and y up, and each under its own name."""
    done: list[str] = []
    if _lie_apart(coils, least=2 * _CLEAR_MM):
        for repair in (_level, _face_forward, _order_lips, _order_tongue):
            coils, more = repair(source, coils)
            done += more
    return coils, done


def _level(source: Source, coils: Coils) -> Repair:
    """The lips lie one above the other, and the tongue runs along x."""
    gape, tongue = _clear(coils, ["UL"], ["LL"]), _clear(coils, ["T1"], ["T3"])
    if gape is None:
        if tongue is None or abs(tongue[1]) < 3 * abs(tongue[0]):
            return coils, []
    elif abs(gape[0]) < 1.5 * abs(gape[1]):
        return coils, []
    else:
        lengths = [each for each in (tongue, _clear(coils, FRONT, TONGUE)) if each is not None]
        if not lengths or any(abs(x) > abs(y) for x, y in lengths):
            raise InputError(
                f"{source}: UL and LL lie side by side; give x forward and y up, "
                "or with --sensors say which coil is which"
            )
    exchanged = {coil: each[:, ::-1] for coil, each in coils.items()}
    return exchanged, ["x was upright, so x and y were exchanged, in predictions too"]


def _face_forward(source: Source, coils: Coils) -> Repair:
    done = []
    if faces_backward(coils):
        coils = mirrored(coils, 0)
        done = ["x grew backward, so its sign was changed, in predictions too"]
    for lip in LIPS:
        for coil in (*TONGUE, "V"):
            lead = _clear(coils, [lip], [coil])
            if lead is not None and lead[0] < -2 * _CLEAR_MM:
                raise InputError(
                    f"{source}: {lip} lies behind {coil}, so some coils are swapped; "
                    f"say which is which, as in --sensors {lip}={coil},{coil}={lip}"
                )
    return coils, done


def _order_lips(source: Source, coils: Coils) -> Repair:
    """An upper lip below the lower one is either swapped with it, or y grows downward."""
    done = []
    gape = _clear(coils, ["UL"], ["LL"])
    if gape is not None and (gape[1] < 0 or is_placed(coils, "JAW")):
        evidence = _evidence_of_swapped_lips(coils, gape)
        if gape[1] < 0 and not evidence:
            raise InputError(
                f"{source}: UL lies below LL; if they are swapped give --sensors UL=LL,LL=UL, "
                "and if y grows downward change its sign"
            )
        if evidence > 0:
            coils, gape = coils | {"UL": coils["LL"], "LL": coils["UL"]}, -gape
            done = ["UL and LL were swapped, and have been put back"]
    height = _clear(coils, TONGUE, ["LL", "JAW"]) if gape is None else gape
    if height is not None and height[1] < (-2.5 * _CLEAR_MM if gape is None else 0):
        coils = mirrored(coils, 1)
        done.append("y grew downward, so its sign was changed, in predictions too")
    return coils, done


def _evidence_of_swapped_lips(coils: Coils, gape: np.ndarray) -> int:
    """1 if the coil named UL is the lower lip, -1 if it is the upper, and 0 if that is unclear."""
    at = {coil: centre(each) for coil, each in coils.items() if is_placed(coils, coil)}
    if "JAW" in at:  # it is beside the lower lip
        upper, lower = (np.linalg.norm(at[lip] - at["JAW"]) for lip in LIPS)
        return _sign(np.log(lower / upper), 0.3)
    tongue = sorted(tuple(at[coil]) for coil in TONGUE if coil in at)
    if not tongue:
        return 0
    # The lower lip moves more. The tongue lies nearer the upper one, and rises from its tip.
    upper, lower = (np.linalg.norm(spread(coils[lip])) for lip in LIPS)
    heights = (np.array(tongue)[:, 1] - (at["UL"][1] + at["LL"][1]) / 2) * np.sign(gape[1])
    votes = (
        _sign(np.log(upper / lower), 0.15),
        _sign(-heights.mean(), 1),
        _sign(heights[-1] - heights[0], 1),
    )
    return int(np.sign(sum(votes)))


def _order_tongue(source: Source, coils: Coils) -> Repair:
    names = [coil for coil in TONGUE if is_placed(coils, coil)]
    lead = _clear(coils, FRONT, TONGUE)
    forward = np.array([1, 0]) if lead is None else lead / np.linalg.norm(lead)
    ahead = {coil: centre(coils[coil]) @ forward for coil in names}
    wrong = [(a, b) for a, b in combinations(names, 2) if ahead[b] - ahead[a] > _CLEAR_MM]
    if not wrong:
        return coils, []
    found = sorted(names, key=lambda coil: -ahead[coil])
    moved = {name: coil for name, coil in zip(names, found, strict=True) if name != coil}
    if lead is None:
        raise InputError(
            f"{source}: {wrong[0][0]} lies behind {wrong[0][1]}; if coils are swapped give "
            f"--sensors {','.join(f'{coil}={name}' for name, coil in moved.items())}, "
            "and if x grows backward change its sign"
        )
    ordered = coils | {name: coils[coil] for name, coil in moved.items()}
    return ordered, [f"{' and '.join(moved)} were swapped, and have been put back"]


def _pairs(coils: Coils) -> list[tuple[str, str]]:
    return list(combinations([coil for coil in coils if is_placed(coils, coil)], 2))


def _lie_apart(coils: Coils, least: float = 0) -> bool:
    """Whether most coils have places of their own. Centred or standardised ones do not."""
    offsets = [offset(coils, [a], [b]) for a, b in _pairs(coils)]
    apart = [np.linalg.norm(each) for each in offsets if each is not None]
    return 2 * len(apart) > len(offsets) and bool(max(apart) > least)


def _clear(coils: Coils, these: Iterable[str], those: Iterable[str]) -> np.ndarray | None:
    apart = offset(coils, these, those)
    return apart if apart is not None and np.linalg.norm(apart) > _CLEAR_MM else None


def _sign(value: float, doubt: float) -> int:
    return int(value > doubt) - int(value < -doubt)
