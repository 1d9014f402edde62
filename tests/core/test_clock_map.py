import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mri_inv.core.clock_map import ClockMap, Jump

TIMES = np.arange(10) / 10 + 0.05


def test_frames_are_held_where_the_sound_goes_on_without_them():
    frames, times, counts = ClockMap(1.0, jumps=(Jump(0.3, 0.2),)).place(TIMES[:5])
    assert frames.tolist() == [0, 1, 2, 2, 2, 3, 4]
    assert times == pytest.approx([1.05, 1.15, 1.25, 1.35, 1.45, 1.55, 1.65])
    assert counts.tolist() == [True, True, False, False, False, True, True]


def test_frames_whose_sound_was_lost_are_left_out():
    frames, times, _ = ClockMap(jumps=(Jump(0.3, -0.2),)).place(TIMES[:7])
    assert frames.tolist() == [0, 1, 2, 5, 6]
    assert times == pytest.approx([0.05, 0.15, 0.25, 0.35, 0.45])


@settings(derandomize=True, deadline=None)
@given(st.floats(0.8, 1.3), st.dictionaries(st.floats(0, 1), st.floats(-1, 1), max_size=3))
def test_rows_rise_evenly_and_those_that_count_keep_their_own_time(stretch, jumps):
    clock = ClockMap(0.3, stretch, tuple(Jump(*each) for each in sorted(jumps.items())))
    frames, times, counts = clock.place(TIMES)
    assert times[counts] == pytest.approx(clock.to_sound(TIMES[frames[counts]]))
    assert np.diff(times) / stretch == pytest.approx(0.1, abs=0.0501)
