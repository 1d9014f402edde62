"""Timing our way and a baseline in turn, and checking that their results agree."""

import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import psutil
import torch
from threadpoolctl import threadpool_limits


@dataclass(frozen=True)
class Contest:
    work: str
    ours: Callable[..., object]
    rival: str
    baseline: Callable[..., object] | float
    """A function, or a fixed number of seconds such as the length of the audio."""
    target: float
    """The least ratio of the baseline's time to ours."""
    check: Callable[[object, object], str]
    """Describes both results, through `require`."""
    flops: float = 0
    """In our matrix products."""
    dtype: torch.dtype = torch.float32
    repeats: int = 3
    """Rounds after the first. With 0, the first is timed, and the baseline gets all cores."""
    seeds: int = 0
    """If any, a round is held for each. Both take the seed, and `check` gets lists of results."""
    most_bytes: float = 0
    """A target for the peak memory."""


DISAGREE = "**they disagree**"
HEADER = (
    "| Work | Ours | Baseline | Speed-up | Target | Peak memory | Results |\n"
    "|---|---|---|---|---|---|---|"
)


def hold(contest):
    """One row of the table. If the results disagree, it has no speed-up."""
    peak, rounds, results = (_seeded_rounds if contest.seeds else _rounds)(contest)
    times = ((ours, theirs, theirs / ours) for ours, theirs in rounds)
    ours, theirs, ratio = map(statistics.median, zip(*times, strict=True))
    verdict = contest.check(*results)
    if contest.flops:
        share = contest.flops / ours / product_rate(contest.dtype)
        verdict += f"; {share:.0%} of the matrix-product rate"
    agreed = DISAGREE not in verdict
    target = f"{contest.target:.3g}x" + _missed(not agreed or ratio < contest.target)
    memory = f"{peak / 1e9:.2f} GB"
    if contest.most_bytes:
        memory += f" of {contest.most_bytes / 1e9:g}" + _missed(peak > contest.most_bytes)
    cells = [contest.work, in_seconds(ours), f"{contest.rival}: {in_seconds(theirs)}"]
    return f"| {' | '.join([*cells, f'{ratio:.3g}x' * agreed, target, memory, verdict])} |"


def in_seconds(seconds):
    return f"{float(f'{seconds:.3g}'):g} s"


def _missed(missed):
    return ", **missed**" * missed


def _rounds(contest):
    """The first round of ours warms up, and gives the peak memory."""
    # Watching the memory takes time, so it is done seldom in a round that counts.
    peak, first = peak_memory(lambda: timed(contest.ours), 0.01 if contest.repeats else 0.1)
    threads, rounds = sorted({torch.get_num_threads(), *[1] * bool(contest.repeats)}), []
    for _ in range(contest.repeats or 1):
        ours, our_result = timed(contest.ours) if contest.repeats else first
        theirs, their_result = contest.baseline, None
        if callable(contest.baseline):
            tries = {count: timed(contest.baseline, count) for count in threads}
            threads = [min(tries, key=lambda count: tries[count][0])]
            theirs, their_result = tries[threads[0]]
        rounds.append((ours, theirs))
    return peak, rounds, (our_result, their_result)


def _seeded_rounds(contest):
    peak, first = peak_memory(lambda: timed(partial(contest.ours, 0)), 0.1)
    rounds, results = [], []
    for seed in range(contest.seeds):
        ours = timed(partial(contest.ours, seed)) if seed else first
        seconds, both = zip(ours, timed(partial(contest.baseline, seed)), strict=True)
        rounds.append(seconds)
        results.append(both)
    return peak, rounds, list(zip(*results, strict=True))


def timed(work, threads=None):
    usual = torch.get_num_threads()
    torch.set_num_threads(threads or usual)
    with threadpool_limits(threads or usual):
        began = time.perf_counter()
        result = work()
        seconds = time.perf_counter() - began
    torch.set_num_threads(usual)
    return seconds, result


def peak_memory(work, interval):
    """The most resident bytes of the commands that `work` runs, or else our own; and its result."""
    me, done, own, commands = psutil.Process(), threading.Event(), [0], [0]

    def watch():
        while not done.wait(interval):
            with suppress(psutil.Error):
                own.append(me.memory_info().rss)
                commands.append(sum(child.memory_info().rss for child in me.children()))

    threading.Thread(target=watch, daemon=True).start()
    result = work()
    done.set()
    return max(commands) or max(own) or me.memory_info().rss, result


def product_rate(dtype):
    """This machine's operations a second, in a large matrix product."""
    square = torch.rand(2048, 2048).to(dtype)
    return 2 * 2048**3 / min(timed(lambda: square @ square)[0] for _ in range(5))


def command(*words):
    """Run `mri-inv` as a process of its own, and give what it printed."""
    words = [sys.executable, "-m", "mri_inv", *map(str, words)]
    return subprocess.run(words, check=True, capture_output=True, text=True).stdout


def require(holds, description):
    return description if holds else f"{DISAGREE}: {description}"
