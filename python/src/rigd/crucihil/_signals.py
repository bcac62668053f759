"""The calls of `rig.can` that judge a signal. The rig's own frames count, as in CruciHiL."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from .. import _conditions as conditions
from .._conditions import Condition, Sample
from .._errors import ExpectationFailed
from .._times import seconds, spelt
from ._awaiting import awaited
from ._context import Part, refuse_gaps
from ._models import ExpectResult

#: rigd takes no deadline of 0, with which CruciHiL asks for the present value.
_SHORTEST_TIMEOUT = 1e-6
_LONGEST_WAIT = 5.0


class Signals(Part):
    _name = "can"

    @awaited
    def expect(
        self, signal: str, condition: Condition, timeout: float = 1.0, fail_msg: str | None = None
    ) -> ExpectResult:
        """Waits for a frame, newer than the test's last stimulus, that meets `condition`."""
        meets, text = conditions.of_value(condition), conditions.text_of(condition)
        return self._judge(signal, text, f"accepted by `{text}`", meets, timeout, fail_msg)

    @awaited
    def assert_stable(
        self,
        signal: str,
        tolerance: float,
        window: float = 0.1,
        timeout: float = 1.0,
        fail_msg: str | None = None,
    ) -> ExpectResult:
        """Waits for a window in which frames keep coming, within `tolerance` of its first."""
        base: Sample | None = None

        def is_stable(sample: Sample) -> bool:
            nonlocal base
            if not (base and sample.follows_on and abs(sample.value - base.value) <= tolerance):
                base = sample
                return False
            return sample.elapsed - base.elapsed >= window

        text, aim = f"stable±{tolerance}", f"stable within ±{tolerance} for {spelt(window)}"
        return self._judge(signal, text, aim, is_stable, timeout, fail_msg)

    @awaited
    def record(self, signals: list[str], duration: float) -> dict[str, list[tuple[float, float]]]:
        """Every sample of each signal, with its seconds from the start."""
        duration = seconds("duration", duration)
        names = [signals] if isinstance(signals, str) else signals
        pages = {name: self._samples(name) for name in names}
        start = max((page["from"] for page in pages.values()), default=0.0)
        traces: dict[str, list[tuple[float, float]]] = {name: [] for name in names}
        for name, page in pages.items():
            while True:
                refuse_gaps(page["gaps"], name)
                for sample in page["samples"]:
                    value = math.nan if sample["value"] is None else sample["value"]
                    if 0 <= sample["time"] - start <= duration:
                        traces[name].append((sample["time"] - start, value))
                left = start + duration - page["until"]
                if left <= 0:
                    break
                wait = round(min(max(left, 0.001), _LONGEST_WAIT), 6)
                page = self._samples(name, cursor=page["cursor"], resume=True, wait=wait)
        return traces

    def _samples(self, signal: str, **more: Any) -> dict[str, Any]:
        return self._client.call("signal_samples", more, signal=signal, own=True)

    def _judge(
        self,
        signal: str,
        condition: str,
        aim: str,
        is_met: Callable[[Sample], bool],
        timeout: float,
        fail_msg: str | None,
    ) -> ExpectResult:
        timeout = seconds("timeout", timeout)
        seen: list[tuple[float, float]] = []

        def answer(sample: Sample) -> bool:
            seen.append((sample.elapsed, sample.value))
            return is_met(sample)

        expect = {"signal": signal, "within": max(timeout, _SHORTEST_TIMEOUT), "own": True}
        try:
            judged = conditions.judge(self._client.call, expect, aim, answer, from_present=True)
        except ExpectationFailed as error:
            # An error goes on up. As a result, it would let `assert not result.passed` pass.
            judged = error.result
        passed = judged["verdict"] == "pass"
        result = ExpectResult(
            passed,
            value=judged["value"],
            elapsed=judged["elapsed"] if passed else timeout,
            samples=seen,
            signal=signal,
            condition=condition,
            fail_msg=None if passed else fail_msg or judged["summary"],
            interface="can",
            own_frames=judged["own_count"],
        )
        if not passed:
            self._context.failed.append(result)
        return result
