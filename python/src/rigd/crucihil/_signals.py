"""The calls of `rig.can` that judge a signal. The rig's own frames count, as in CruciHiL."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from .. import _conditions as conditions
from .._conditions import Condition, Finding
from .._expect import longest_absence
from .._samples import Sample, Samples
from .._times import seconds, spelt
from ._awaiting import awaited
from ._context import Part, refuse_gaps
from ._models import ExpectResult


class Signals(Part):
    _name = "can"

    @awaited
    def expect(
        self, signal: str, condition: Condition, timeout: float = 1.0, fail_msg: str | None = None
    ) -> ExpectResult:
        """Waits for a frame, newer than the test's last stimulus, that meets `condition`."""

        def first(samples: Iterable[Sample], _: float) -> Sample | None:
            return next(
                (sample for sample in samples if conditions.meets(condition, sample.value)), None
            )

        text = conditions.text_of(condition)
        return self._judge("expect", signal, text, f"meet `{text}`", first, timeout, fail_msg)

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

        def last(samples: Iterable[Sample], absence: float) -> Sample | None:
            base: Sample | None = None
            previous: Sample | None = None
            for sample in samples:
                unbroken = previous and sample.time - previous.time <= absence
                if not (base and unbroken and abs(sample.value - base.value) <= tolerance):
                    base = sample
                elif sample.time - base.time >= window:
                    return sample
                previous = sample
            return None

        text, aim = f"stable±{tolerance}", f"stay within ±{tolerance} for {spelt(window)}"
        return self._judge("assert_stable", signal, text, aim, last, timeout, fail_msg)

    @awaited
    def record(self, signals: list[str], duration: float) -> dict[str, list[tuple[float, float]]]:
        """Every sample of each signal, with its seconds from the start."""
        self._context.observed = True
        duration = seconds("duration", duration)
        names = [signals] if isinstance(signals, str) else signals
        readers = {name: self._read(name, None) for name in names}
        start = max((samples.began for samples in readers.values()), default=0.0)
        traces = {}
        for name, samples in readers.items():
            taken = samples.until(start + duration)
            traces[name] = [
                (sample.time - start, sample.value) for sample in taken if sample.time >= start
            ]
            refuse_gaps(samples.gaps(start, start + duration), name)
        return traces

    def _read(self, signal: str, cursor: int | None) -> Samples:
        return Samples(self._client, signal, bus=None, cursor=cursor, own=True)

    def _judge(
        self,
        call: str,
        signal: str,
        condition: str,
        aim: str,
        find: Callable[[Iterable[Sample], float], Sample | None],
        timeout: float,
        fail_msg: str | None,
    ) -> ExpectResult:
        self._context.observed = True
        timeout = seconds("timeout", timeout)
        now = self._read(signal, None).began
        stimulus = self._client._stimulus
        samples = self._read(signal, self._context.began if stimulus is None else stimulus)
        absence = longest_absence(self._client._signal(signal).get("cycle_time"))
        # CruciHiL begins with the present value. That is the last frame, unless the next is overdue.
        present = [
            sample for sample in list(samples.until(now))[-1:] if now - sample.time <= absence
        ]
        samples.restart(present[0] if present else None, now)
        seen: list[tuple[float, float]] = []

        def noted() -> Iterator[Sample]:
            for sample in itertools.chain(present, samples.until(now + timeout)):
                seen.append((max(0.0, sample.time - now), sample.value))
                yield sample

        found = find(noted(), absence)
        saw = conditions.moment(samples, found) if found else conditions.nothing_fitted(samples)
        proven = bool(found) and call == "expect"
        finding = Finding("reaches", bool(found), saw, now + timeout, found, proven)
        expected = f"{samples.signal} to {aim} within {spelt(timeout)}"
        judged = conditions.judgement(samples, finding, expected)
        arguments: dict[str, Any] = {"signal": signal, "condition": condition, "timeout": timeout}
        self._client._note(f"can.{call}", arguments, judged)
        if judged["verdict"] == "error":
            # As a result, it would let `assert not result.passed` pass.
            raise conditions.error_for(judged)
        result = ExpectResult(
            bool(found),
            value=judged["value"],
            elapsed=judged["elapsed"] if found else timeout,
            samples=seen,
            signal=signal,
            condition=condition,
            fail_msg=None if found else fail_msg or judged["summary"],
            interface="can",
        )
        if not found:
            self._context.failed.append(result)
        return result
