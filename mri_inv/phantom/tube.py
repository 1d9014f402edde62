"""The airway as a lossy tube with a nasal branch, solved in the frequency domain.

Lengths are in cm and areas in cm2. Impedances are in units of air's density times the speed of
sound, so that a tube of area A has the impedance 1 / A.
"""

from typing import NamedTuple

import numpy as np

from mri_inv.phantom.tract import LARYNX, LIPS, PIXEL_MM, TEETH, TONGUE, Posture, TractWalls

SECTIONS = 24
_SOUND_SPEED = 35_000
_SHUT = 1e-4
_NOSE = (0.8, 1.2, 2.0, 3.0, 3.6, 3.2, 2.6, 2.2, 1.8)
"""Areas from the nostrils to the port, one every `_NOSE_STEP`."""
_NOSE_STEP = 1.1
_PORT_SECTION = 14
_BREADTH = np.interp(
    np.arange(LARYNX.stop),
    [TEETH, TONGUE.start + 6, TONGUE.start + 16, LARYNX.start, LARYNX.stop],
    [2.8, 2.5, 1.9, 2.2, 1.6],
)
"""The area of a gap of 1 cm at each pair of wall points: the mouth is broader than the throat."""


class Tube(NamedTuple):
    """`(T, SECTIONS)` areas from lips to glottis; `(T,)` whole length and nasal port area."""

    areas: np.ndarray
    length: np.ndarray
    port: np.ndarray


def area_function(tract: TractWalls, posture: Posture) -> Tube:
    """Turn midsagittal widths into areas by a power law, and cut the tube into equal sections."""
    cm = PIXEL_MM / 10
    across = tract.outer - tract.inner
    middle = tract.inner + across / 2
    widths = cm * np.abs(across)
    areas = _BREADTH * widths**1.4
    spread = 2.3 - 1.6 * posture.rounding.clip(0, 1)
    areas[:, LIPS] = cm * np.abs(across[:, LIPS].imag) * spread[:, None]
    areas[:, TONGUE.start : TONGUE.start + 6] += 0.45 * posture.lateral[:, None]
    along = cm * np.abs(np.diff(middle, prepend=middle[:, :1])).cumsum(1)
    return Tube(_equal_sections(areas, along), along[:, -1], 2.0 * cm * tract.port)


def _equal_sections(areas: np.ndarray, along: np.ndarray) -> np.ndarray:
    """Each section keeps the acoustic mass of its stretch, so that no closure is averaged away."""
    inverse = 1 / np.maximum(areas, _SHUT)
    position = along / along[:, -1:]
    mass = (np.diff(position) * (inverse[:, 1:] + inverse[:, :-1]) / 2).cumsum(1)
    rows = 2 * np.arange(len(areas))[:, None]
    edges = np.linspace(0, 1, SECTIONS + 1) + rows
    at_edges = np.interp(edges, (position + rows).ravel(), np.pad(mass, ((0, 0), (1, 0))).ravel())
    return 1 / (SECTIONS * np.diff(at_edges))


def transfer(tube: Tube, hertz: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`(T, F)` radiated flow for a flow at the glottis, and for noise at the narrowest place.

    Pressure and flow are carried from the lips inward, for a flow of 1 at the lips. The noise
    hears only the cavity in front of the constriction.
    """
    wavenumber = (2 * np.pi / _SOUND_SPEED * np.maximum(hertz, 1)).astype(np.float32)
    areas = tube.areas.astype(np.float32).T[:, :, None]
    step = (tube.length / SECTIONS).astype(np.float32)[:, None]
    cosh, sinh = _propagation(wavenumber, step, 0.002 + 0.008 * np.sqrt(wavenumber))
    narrowest = tube.areas.argmin(1)
    pressure = _radiation(wavenumber, areas[0])
    flow, radiated, front = np.ones((3, *pressure.shape), np.complex64)
    for index, area in enumerate(areas):
        rows = narrowest == index
        front[rows] = flow[rows] + pressure[rows] * (0.5 * area[rows] + 0.04)
        if index == _PORT_SECTION:
            nose_pressure, nose_flow = _nose(wavenumber, tube.port)
            nostrils = pressure / nose_pressure
            # The soft walls yield, which keeps F1 above zero and lets a voiced closure be heard.
            walls = pressure * (1 / (1j * 19 * wavenumber + 0.35))
            flow += nostrils * nose_flow + walls
            radiated += nostrils + walls * (0.6 / (1 + 16j * wavenumber))
        pressure, flow = (
            cosh * pressure + sinh * flow * (1 / area),
            cosh * flow + sinh * pressure * area,
        )
    glottal_flow = flow + pressure * (1 / (50 + 60j * wavenumber))
    return radiated / glottal_flow, _jet_spectrum(wavenumber, narrowest[:, None] * step) / front


def _jet_spectrum(wavenumber: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """Turbulence `depth` behind the lips: broad at the lips, shrillest behind the teeth."""
    corner = np.interp(depth, [0.7, 1.2, 1.9, 2.6, 5], [0.15, 1.0, 1.0, 0.4, 0.2])
    rising = 1j * (wavenumber / corner.astype(np.float32))
    return rising**2 / ((1 + rising + rising**2) * (1 + 0.7j * wavenumber))


def _propagation(
    wavenumber: np.ndarray, length: np.ndarray | float, damping: np.ndarray | float
) -> tuple[np.ndarray, np.ndarray]:
    """The cosh and sinh of (damping + i wavenumber) * length, to first order in the damping."""
    cos, sin, loss = np.cos(wavenumber * length), np.sin(wavenumber * length), damping * length
    return cos + 1j * (loss * sin), loss * cos + 1j * sin


def _radiation(wavenumber: np.ndarray, area: np.ndarray | float) -> np.ndarray:
    """An opening in a baffle, as a resistance in parallel with a mass."""
    mass = 1j * (0.48 * area**0.5 * wavenumber)
    return mass / (area * (1 + mass / 1.44))


def _nose(wavenumber: np.ndarray, port: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pressure and flow at the port for a flow of 1 at the nostrils."""
    cosh, sinh = _propagation(wavenumber, _NOSE_STEP, 0.02 + 0.03 * np.sqrt(wavenumber))
    pressure, flow = _radiation(wavenumber, _NOSE[0]), np.ones_like(cosh)
    for area in _NOSE:
        pressure, flow = cosh * pressure + sinh * flow / area, cosh * flow + sinh * pressure * area
    return pressure + sinh * flow * (1 / (port.astype(np.float32)[:, None] + _SHUT)), flow
