"""Speed races against peers: ``python -m pytest bench``. A missed target fails its test.

With ``--write-docs`` the results replace the table in docs/speed.md.
"""

import platform
import re
import time
from dataclasses import dataclass
from pathlib import Path
from timeit import Timer

import pytest
from threadpoolctl import threadpool_limits

from palmcore import _ext
from tests.conftest import real_data  # noqa: F401


@dataclass
class Result:
    job: str
    seconds: float
    peer: str | None
    peer_seconds: float | None
    target: float | None

    @property
    def ratio(self):
        return self.peer_seconds / self.seconds


RESULTS: list[Result] = []


def best_times(functions, budget):
    """Each function's best time a call. They take turns, so that drift hits all alike."""
    timers = [Timer(function) for function in functions]
    first = [timer.timeit(1) for timer in timers]
    calls = [max(1, int(0.01 / seconds)) for seconds in first]
    rounds = []
    deadline = time.perf_counter() + budget
    while len(rounds) < 3 or time.perf_counter() < deadline:
        rounds.append([timer.timeit(n) / n for timer, n in zip(timers, calls, strict=True)])
    return [min(times) for times in zip(*rounds, strict=True)]


@pytest.fixture
def race():
    """race(job, ours, {peer: function}, target): ours must be `target` times the fastest peer.

    Everything runs on one thread. A target under 1 allows that share of the peer's speed.
    """

    def run(job, ours, peers=None, target=None, budget=1.0):
        peers = peers or {}
        with threadpool_limits(1):
            seconds, *others = best_times([ours, *peers.values()], budget)
        peer_seconds, peer = min(zip(others, peers, strict=True), default=(None, None))
        result = Result(job, seconds, peer, peer_seconds, target)
        RESULTS.append(result)
        if target is not None:
            assert result.ratio >= target, f"{job}: {result.ratio:.2f}x {peer}, not {target:.2f}x"
        return result

    return run


def duration(seconds):
    unit, scale = next(
        (pair for pair in (("s", 1), ("ms", 1e-3)) if seconds >= pair[1]), ("µs", 1e-6)
    )
    return f"{seconds / scale:.3g} {unit}"


def machine():
    described = Path("/proc/cpuinfo")
    names = re.findall(r"model name\s*: (.*)", described.read_text()) if described.exists() else []
    processor = f"{names[0]}, {len(names)} cores" if names else platform.processor()
    return f"{processor}; {_ext.LEVEL}; {platform.system()}; Python {platform.python_version()}."


def table():
    yield machine()
    yield ""
    yield "| Job | palmcore | Fastest peer | Its time | Speed-up | Target |"
    yield "|---|---|---|---|---|---|"
    for result in RESULTS:
        against = ["", "", ""]
        if result.peer:
            against = [result.peer, duration(result.peer_seconds), f"{result.ratio:.3g}×"]
        target = "" if result.target is None else f"{result.target:.3g}×"
        if result.target is not None and result.ratio < result.target:
            target += ", missed"
        yield "| " + " | ".join([result.job, duration(result.seconds), *against, target]) + " |"


def pytest_addoption(parser):
    parser.addoption("--write-docs", action="store_true", help="rewrite docs/speed.md's table")


def pytest_terminal_summary(terminalreporter, config):
    text = "\n".join(table())
    terminalreporter.write_line(text)
    if config.getoption("--write-docs"):
        page = config.rootpath / "docs" / "speed.md"
        before, _, after = page.read_text("utf-8").split("<!-- races -->")
        page.write_text(f"{before}<!-- races -->\n{text}\n<!-- races -->{after}", "utf-8")
