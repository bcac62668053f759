import pytest

import rigd

PRESSURE = "BrakeStatus.Pressure"


def failed(rig, *arguments, **named):
    with pytest.raises(rigd.ExpectationFailed) as caught:
        rig.expect(*arguments, **named)
    return caught.value


def test_a_function_is_judged_like_a_range(rig):
    cursor = rig.signal_set("BrakeDemand.Demand", 80)["cursor"]
    by_function = rig.expect(PRESSURE, lambda v: v >= 75, within="5s", cursor=cursor)
    by_range = rig.expect(PRESSURE, min=75, within="5s", cursor=cursor)
    assert by_function["value"] == by_range["value"]
    assert by_function["elapsed"] == pytest.approx(by_range["elapsed"], abs=1e-4)
    assert by_function.keys() == by_range.keys()
    assert "`lambda v: v >= 75`" in by_function["expected"]


def test_a_frame_after_the_deadline_does_not_count_though_it_was_read(rig):
    rig.expect(PRESSURE, min=0, within="5s")
    cursor = rig.signal_set("BrakeDemand.Demand", 100)["cursor"]
    took = rig.expect(PRESSURE, equals=100, within="5s")["elapsed"]
    assert failed(rig, PRESSURE, lambda v: v == 100, within=took - 0.002, cursor=cursor)
    assert rig.expect(PRESSURE, lambda v: v == 100, within=took + 0.002, cursor=cursor)


@pytest.mark.parametrize("time", ["within", "holds", "never"])
def test_no_frames_is_a_failure(rig, time):
    error = failed(rig, "Lamp.Mode", lambda v: time != "never", **{time: "50ms"})
    assert error.result["seen"] == "no frame of Lamp came"


def test_own_frames_count_only_if_asked_and_the_result_says_so(rig):
    cursor = rig.can_send("can0", message="Lamp", signals={"Mode": 1})["cursor"]
    error = failed(rig, "Lamp.Mode", lambda v: v == 1, within="50ms", cursor=cursor)
    assert "that the rig itself sent" in error.summary
    judged = rig.expect("Lamp.Mode", lambda v: v == 1, within="5s", cursor=cursor, own=True)
    assert (judged["own"], judged["own_count"]) == (True, 1)


def test_a_frame_counts_from_the_stimulus_and_only_once(rig):
    rig.can_send("can0", message="Lamp", signals={"Mode": 1})
    rig.expect("Lamp.Mode", lambda v: v == 1, within="5s", own=True)
    assert failed(rig, "Lamp.Mode", lambda v: v == 1, within="300ms", own=True)


def test_holds_and_never_look_at_every_frame(rig):
    rig.expect(PRESSURE, lambda v: v <= 100, within="5s", holds="100ms")
    rig.expect(PRESSURE, lambda v: v > 100, never="100ms")
    assert failed(rig, "BrakeStatus.Counter", lambda v: v % 4, holds="1s").result["value"] % 4 == 0
    assert failed(rig, "BrakeStatus.Counter", lambda v: v % 4 == 0, never=True, within="1s")


def test_a_device_that_falls_silent_does_not_hold(rig):
    cursor = rig.expect(PRESSURE, min=0, within="5s")["cursor"]
    rig.expect(PRESSURE, min=0, within="5s")
    rig.channel_set("ecu.on", False)
    error = failed(rig, PRESSURE, lambda v: True, holds="1s", cursor=cursor)
    assert "no frame of BrakeStatus came for" in error.summary


@pytest.mark.parametrize("time", ["within", "holds", "never"])
def test_a_gap_is_an_error_and_no_assertion(broken_rig_file, time):
    with rigd.connect(rig=broken_rig_file) as rig, pytest.raises(rigd.Inconclusive) as caught:
        rig.expect(PRESSURE, lambda v: True, **{time: "50ms"})
    assert not isinstance(caught.value, AssertionError)
    assert caught.value.result["gaps"]


async def never_true(_):
    return False


def test_a_condition_that_could_not_fail_is_refused(rig):
    for condition, arguments in [
        (never_true, {}),
        (lambda v: (v > 500, "too low"), {}),
        (True, {}),
        (bool, {"min": 500}),
        (bool, {"within": "soon"}),
        (bool, {"holds": 0}),
        (bool, {"never": 1, "holds": 1}),
    ]:
        with pytest.raises(rigd.RigError) as caught:
            rig.expect(PRESSURE, condition, **arguments)
        assert caught.value.error_type == "invalid_argument"


def test_a_stimulus_between_two_reads_costs_no_sample(rig):
    counts = []

    def stimulates(count):
        counts.append(count)
        rig.signal_set("Lamp.Brightness", len(counts) % 100)
        return len(counts) == 50

    rig.expect("BrakeStatus.Counter", stimulates, within="30s")
    assert all((later - earlier) % 256 == 1 for earlier, later in zip(counts, counts[1:]))


def test_never_sees_an_answer_that_came_before_it_was_asked(rig):
    rig.can_send("can0", message="Lamp", signals={"Mode": 1})
    error = failed(rig, "Lamp.Mode", lambda v: v == 1, never="20s", own=True)
    assert error.result["value"] == 1
