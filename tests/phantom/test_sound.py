"""The tube against acoustic theory, and the speech against phonetics."""

import numpy as np
import pytest
from scipy.signal import find_peaks, welch

from mri_inv.phantom.phones import VOWELS
from mri_inv.phantom.shaping import shape_tract
from mri_inv.phantom.tract import Gesture, Posture
from mri_inv.phantom.tube import SECTIONS, Tube, area_function, transfer

HERTZ = np.arange(100.0, 4000, 10)


def formants(tube):
    return HERTZ[find_peaks(np.abs(transfer(tube, HERTZ)[0][0]))[0]]


def middles(take, *phones):
    """The central third of each token of these phones."""
    spans = [(each.start, each.end) for each in take.labels if each.phone in phones]
    bounds = np.array(spans) @ [[2 / 3, 1 / 3], [1 / 3, 2 / 3]] * take.sound.sample_rate
    return np.concatenate([take.sound.samples[a:b] for a, b in bounds.astype(int)])


def level(samples):
    return 20 * np.log10(samples.std())


def centroid(samples):
    hertz, power = welch(samples, 20_000)
    return np.average(hertz, weights=power)


def test_a_uniform_tube_resonates_at_odd_quarter_wavelengths():
    tube = Tube(np.full((1, SECTIONS), 4.0), np.array([16.5]), np.zeros(1))
    # The open end adds about 1 cm, and the yielding walls raise the first resonance a little.
    first, *higher = formants(tube)
    assert 500 < first < 560
    assert higher[:2] == pytest.approx([1500, 2500], rel=0.03)


@pytest.mark.parametrize(
    ("vowel", "first", "second"),
    [
        ("iy", (270, 400), (2500, 3000)),
        ("ih", (400, 520), (2100, 2500)),
        ("eh", (560, 740), (1900, 2300)),
        ("ae", (720, 950), (1700, 2150)),
        ("aa", (780, 980), (1150, 1500)),
        ("ao", (550, 750), (850, 1150)),
        ("uw", (320, 460), (900, 1250)),
    ],
)
def test_vowel_targets_have_a_womans_formants(vowel, first, second):
    off = np.zeros(1)
    idle = Gesture(off, off, off)
    aim = {name: np.array([value]) for name, value in VOWELS[vowel].aims[0].items()}
    posture = Posture(**aim, velum=off, glottis=off, lateral=off, lips=idle, tip=idle, body=idle)
    found = formants(area_function(shape_tract(posture), posture))
    assert first[0] < found[0] < first[1]
    assert second[0] < found[1] < second[1]


def test_manners_differ_in_level(take):
    vowels = level(middles(take, "aa", "ae", "ah", "eh"))
    assert vowels - 18 < level(middles(take, "m", "n")) < vowels - 3
    assert level(middles(take, "f")) + 6 < level(middles(take, "s")) < vowels - 6
    assert level(middles(take, "g")) < vowels - 18
    assert vowels - 55 < level(middles(take, "")) < vowels - 30
    assert np.abs(take.sound.samples).max() < 1


def test_manners_differ_in_spectrum(take):
    assert centroid(middles(take, "s")) > 4500
    assert centroid(middles(take, "m", "n")) < 500


def test_the_sound_falls_when_the_tract_shuts(take):
    """Sound and picture agree best with no lag, to within a quarter of a frame."""
    mouth, nose = take.truth.constrictions[:, :4].min(1), take.truth.constrictions[:, 4]
    times, opening = take.truth.times[nose == 0], (mouth[nose == 0] > 0.3).astype(float)
    power = np.convolve(take.sound.samples**2, np.ones(101), "same")
    lags = np.arange(-0.06, 0.061, 0.002)
    heard = [np.log(power[np.rint((times + lag) * 20_000).astype(int)]) for lag in lags]
    agreement = np.corrcoef(opening, heard)[0, 1:]
    assert agreement.max() > 0.6
    assert abs(lags[agreement.argmax()]) < 0.011
