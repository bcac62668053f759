import contextlib

import pytest
from conftest import Daemon

from rigd import RigError


@pytest.fixture
def daemon(project, tmp_path_factory):
    assert project.run("hilctl", "init", "--project")[0] == 0
    started = Daemon(project.folder / "rig.toml", tmp_path_factory.mktemp("rigd"))
    yield started
    started.stop()


def run(project, daemon, code, sidecar="", *options):
    project.write("tests/test_it.py", code)
    project.write("tests/test_it.yaml", sidecar)
    return project.pytest("tests/test_it.py", *options, RIGD_SOCKET=daemon.socket)


def test_a_new_project_passes_as_it_is(project):
    project.run("hilctl", "init", "--project")
    status, output = project.pytest("--strict-markers")
    assert status == 0 and "7 passed" in output


def test_a_measurement_is_stored_with_its_unit_and_its_instrument(project, daemon):
    options = ["--uut-serial", "SN7", "--part", "regulator", "--guardband", "50"]
    assert project.pytest(*options, "-k", "regulation", RIGD_SOCKET=daemon.socket)[0] == 0
    assert daemon.rig.call("list_runs")["runs"][0]["serial"] == "SN7"
    statuses = daemon.statuses()
    assert statuses["test_regulation[vin=12, load=0.5]"] == "pass"
    rows = daemon.rig.call("query_measurements")["measurements"]
    assert len(rows) == 6 and "dmm.voltage" in str(rows[0])
    assert not daemon.rig.channel_read("psu.on")["value"]


def test_nothing_passes_unjudged(project, daemon):
    status, _ = run(
        project,
        daemon,
        """
        import contextlib, enum, pytest
        from decimal import Decimal
        from fractions import Fraction
        from packaging.version import Version
        from rigd.litmus import Limit

        def test_tolerance_alone(verify): verify("x", 1_000_000, {"nominal": 5, "tolerance_pct": 10})
        def test_comparator(verify): verify("below", 5.0)
        def test_one_sided(verify): verify("at_most", -100)
        def test_own_numbers(verify): verify("at_most", 4.9)
        @pytest.mark.litmus_sweeps(load=[0])
        def test_implied(verify): verify("x", 3.6, {"tolerance_pct": 10})
        def test_none(verify): verify("below", None)
        def test_nan(verify): verify("below", float("nan"))
        def test_no_limit(verify): verify("x", 3.3)
        def test_no_band(verify): verify("vout", 3.3)
        def test_other_unit(verify, dmm): verify("x", dmm.voltage, Limit(low=0, units="mV"))
        def test_recorded(logger): logger.measure("x", 1)
        def test_judged_later(logger): logger.measure("x", 1, limit={"low": 2})
        def test_misspelt(verify, dmn): ...

        def test_caught(verify):
            with contextlib.suppress(AssertionError):
                verify("below", 6)

        def test_caught_call(rig):
            with contextlib.suppress(AssertionError):
                rig.measure(value=6, limit={"high": 5})

        def test_caught_and_skipped(verify):
            with contextlib.suppress(AssertionError):
                verify("below", 6)
            pytest.skip("never mind")

        def test_caught_unwired(verify):
            with contextlib.suppress(Exception):
                verify("below")

        @pytest.mark.xfail
        def test_known(verify): verify("below", 6)

        @pytest.fixture
        def bad_before(logger): logger.measure("x", 9, limit={"high": 5})
        @pytest.fixture
        def bad_after(logger):
            yield
            logger.measure("x", 9, limit={"high": 5})
        @pytest.fixture
        def absent(): pytest.skip("not fitted")

        def test_teardown(bad_after, verify): verify("below", 1)
        def test_recorded_then_teardown(bad_after, logger): logger.measure("x", 1)
        def test_setup_skipped(bad_before, absent): ...
        @pytest.mark.litmus_retry(max_retries=1)
        def test_setup_retried(bad_before, verify): verify("below", 1)

        def check(value): assert value < 5
        def test_helper(logger): check(logger.measure("x", 1).value)
        def test_comment(logger): logger.measure("x", 1e6)  # as expected
        def test_library(logger): logger.measure("x", Version("1.2").major)
        def test_record_only(rig): rig.measure(value=1, record_only=True)

        Load = enum.Enum("Load", {"LIGHT": 0.25})
        @pytest.mark.parametrize("load", [Decimal("0.25"), Fraction(1, 4), Load.LIGHT], ids="dfe")
        def test_band(verify, load):
            light = {"when": {"load": {"max": 0.5}}, "high": Decimal(1)}
            verify("x", 3, {"high": 5, "bands": [light]})

        def test_said_unit(verify, dmm): verify("x", dmm.voltage, {"high": 5}, unit="mA")
        def test_recorded_unit(logger, dmm): logger.measure("x", dmm.voltage, units="mA")
        def test_wired_unit(verify): verify("vout", limit={"high": 5}, unit="mA")
        def test_same_unit(verify):
            verify("vout", limit={"high": 5}, unit="V")
            verify("x", 1, {"high": 5}, unit="µA", units="uA")

        def test_asks_the_limit(limits, context):
            context.configure("load", 1)
            assert (limits["vout"].low, limits["vout"].units) == (3.234, "V")
            assert 3.3 in limits["vout"] and 5 not in limits["below"]

        @pytest.mark.litmus_sweeps(load=[0.25])
        def test_wired(verify, pins, context):
            pins["VIN"].on = True
            assert [verify("vout").source for _ in context.connections] == ["dmm.voltage"]
        """,
        """
        characteristics: [vout]
        limits:
          below: {high: 5, comparator: LT}
          at_most: {high: 5, comparator: LE}
          vout: {characteristic: vout}
        """,
    )
    assert status == 1
    results = daemon.results()
    assert {
        name[5:]: (result["status"], result["outcome"]) for name, result in results.items()
    } == {
        **dict.fromkeys(
            ["tolerance_alone", "comparator", "caught", "judged_later"], ("fail", "failed")
        ),
        **dict.fromkeys(
            ["one_sided", "own_numbers", "asks_the_limit", "wired[load=0.25]"], ("pass", "passed")
        ),
        **dict.fromkeys(["none", "nan", "no_limit", "no_band", "other_unit"], ("error", "errored")),
        "implied[load=0]": ("pass", "passed"),
        **dict.fromkeys(["recorded", "comment", "library", "record_only"], ("skip", "done")),
        **dict.fromkeys(
            ["caught_and_skipped", "teardown", "recorded_then_teardown", "setup_skipped"],
            ("fail", "failed"),
        ),
        **dict.fromkeys(["setup_retried", "band[d]", "band[f]", "band[e]"], ("fail", "failed")),
        **dict.fromkeys(
            ["caught_unwired", "said_unit", "recorded_unit", "wired_unit"], ("error", "errored")
        ),
        **dict.fromkeys(["helper", "same_unit"], ("pass", "passed")),
        "caught_call": ("fail", "failed"),
        "known": ("skip", "failed"),
        "misspelt": ("blocked", "errored"),
    }


def test_a_unit_that_fails_unmeasured_is_of_the_only_product(project, daemon):
    assert run(project, daemon, "def test_dead(psu): assert False")[0] == 1
    assert daemon.rig.call("list_runs")["runs"][0]["product"] == "regulator"


def test_levels_add_up_and_the_last_attempt_counts(project, daemon):
    status, output = run(
        project,
        daemon,
        """
        import pytest
        values = iter([9, 9, 1])

        def test_again(verify): verify("x", next(values))

        def test_later(verify): ...

        class TestRail:
            @pytest.mark.testerkit_limits(x={"high": 0})
            def test_it(self, a, context, verify):
                verify("x", a + context.get_param("b"))
        """,
        """
        limits: {x: {high: 2}}
        tests:
          test_again: {retry: {max_retries: 2, on: [LimitFailure]}}
          test_later: {runner: {markers: [{skip: later}]}}
          TestRail: {sweeps: [{a: [1, 2]}], limits: {x: {high: 50}}}
          TestRail.test_it: {sweeps: [{b: {range: [10, 30, 10]}, c: [p, q]}]}
        """,
    )
    assert status == 0 and "5 passed, 1 skipped" in output
    results = daemon.results()
    assert results["test_again"]["outcome"] == "passed"
    assert "test_it[a=2, b=20, c=q]" in results


@pytest.mark.parametrize(
    ("sidecar", "said"),
    [
        ("limits:\n  x: {hihg: 1}", "test_it.yaml:2: unknown key `hihg`"),
        ("mocks: [{target: dmm.voltage}]", "no `mocks`"),
        ("tests: {test_ti: {}}", "names the test `test_ti`"),
        ("sweeps: [{a: [1, 2], b: [1]}]", "go in step"),
    ],
)
def test_a_mistake_in_a_sidecar_is_named(project, sidecar, said):
    project.write("test_it.py", "def test_it(verify): ...")
    project.write("test_it.yaml", sidecar)
    status, output = project.pytest()
    assert status == 2 and said in output


def test_a_station_is_mocked_only_when_asked(project):
    project.write(
        "stations/bench.yaml",
        """
        id: bench
        name: Bench
        instruments:
          dmm: {type: dmm, resource: "GPIB0::1::INSTR", mock_config: {measure_dc_voltage: 3.31}}
        """,
    )
    project.write("test_it.py", "def test_it(dmm): assert dmm.measure_dc_voltage() == 3.31")
    assert project.pytest("--station", "bench", "--mock-instruments")[0] == 0
    assert project.pytest("--station", "bench")[0] == 1


def test_the_projects_file_names_the_station_and_cannot_hide_a_profile(project):
    project.write(
        "stations/bench.yaml",
        """
        id: bench
        name: Bench
        instruments:
          dmm: {type: dmm, resource: "GPIB0::1::INSTR", mock_config: {measure_dc_voltage: 3.31}}
        """,
    )
    for name in "ab":
        wire = f"{name}: {{instrument: dmm, dut_pin: {name.upper()}}}"
        project.write(f"fixtures/{name}.yaml", f"id: {name}\nconnections: {{{wire}}}")
    project.write("test_it.py", "def test_it(pins): assert pins['B'].voltage == 3.31")
    defaults = "name: it\ndefault_station: bench\ndefault_fixture: b\nmock_instruments: true\n"
    project.write("litmus.yaml", defaults)
    status, output = project.pytest()
    assert status == 0 and "1 passed" in output
    project.write("litmus.yaml", defaults + "default_profile: production")
    status, output = project.pytest()
    assert status != 0 and "litmus.yaml: rigd has no profiles" in output


def test_a_client_cannot_pass_a_test_over_a_bad_measurement(daemon):
    rig = daemon.rig
    with rig.lease():
        run = rig.call("open_run", suite_name="own", framework="own")["run_id"]
        for name, value in {"outside": 6, "missing": None, "inside": 4}.items():
            rig.call("begin_test", run_id=run, test_id=name)
            with contextlib.suppress(RigError):
                rig.measure(name="x", value=value, limit={"high": 5})
            rig.call("end_test", run_id=run, test_id=name, status="pass")
        assert not rig.call("close_run", run_id=run)["gate"]["passed"]
    assert daemon.statuses() == {"outside": "fail", "missing": "error", "inside": "pass"}


def test_a_project_keeps_its_own_names(project):
    project.write(
        "conftest.py",
        """
        import pytest

        def pytest_addoption(parser): parser.addoption("--product")

        @pytest.fixture
        def context(request): return request.config.getoption("product")
        """,
    )
    project.write("test_it.py", "def test_it(context): assert context == 'mine'")
    project.write("test_it.yaml", "anything: at all")
    status, output = project.pytest("--product=mine")
    assert status == 0 and "1 passed" in output
