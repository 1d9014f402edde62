"""python -m benchmarks [NAME] [--help] [OPTIONS]

speed      against baselines, for docs/performance.md (the default)
lengths    each use of a run on a word and on an hour, for docs/performance.md
time_to_accuracy sequence against the peer's LSTM, for docs/performance.md
results    accuracy on real and simulated speakers, for docs/results.md
ablation   what the safeguards of architecture II gain, for docs/choices.md
peer_tuning the best settings of the peer, for docs/results.md
listener   the phones that it names rightly, for docs/listener.md
consonants closures in voices that no model learnt from, for docs/consonants.md
adapting   a new real speaker, afresh and from other speakers, for docs/speakers.md
joint      held-out voices, time and memory of joint fits, for docs/speakers.md
latency    from sound to picture in the browser, for docs/measurements.md
sync       planted audio offsets, for docs/measurements.md
clocks     a planted jump or wrong rate in a real speaker, for docs/measurements.md
alignment  planted head motions, for docs/measurements.md
tract      contours against the phantom's geometry, for docs/measurements.md
outlines   contours against outlines of real frames, for docs/measurements.md
"""

import importlib
import sys

NAMES = [line.split()[0] for line in __doc__.splitlines()[2:]]
name = sys.argv.pop(1) if sys.argv[1:] else "speed"
if name in NAMES:
    importlib.import_module(f"benchmarks.{name}").main()
else:
    print(__doc__)
