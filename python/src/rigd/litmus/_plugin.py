"""Litmus's fixtures, markers and sidecars, as a part of the pytest plugin."""

from __future__ import annotations

import contextlib
import functools
import json
import types
from collections.abc import Callable, Iterable
from typing import Any

import pytest

from .._errors import RigError
from .._pytest_run import REPORTER
from .._pytest_test import MEASURING_ERRORS
from .._rig import Rig
from . import _options
from ._context import Context
from ._files import Files
from ._instrument import Instrument, Instruments, devices_of, fixture_name
from ._limits import Limits
from ._running import run_test
from ._settings import MARKERS, Settings, settings_of

#: By the node id of a test function, without its parameters.
_SETTINGS = pytest.StashKey[dict[str, Settings]]()


def pytest_configure(config: pytest.Config) -> None:
    _options.check_options(config)
    config.stash[_SETTINGS] = {}
    for marker, key in MARKERS.items():
        config.addinivalue_line("markers", f"{marker}: as `{key}` in a sidecar")


def _function_id(test: pytest.Item) -> str:
    return f"{test.parent and test.parent.nodeid}::{getattr(test, 'originalname', test.name)}"


def _undefined(test: pytest.Item) -> set[str]:
    """The arguments that no fixture gives, which may be instruments or swept."""
    info = getattr(test, "_fixtureinfo", None)
    return {*info.names_closure} - {*info.name2fixturedefs, "request"} if info else set()


def _is_for_litmus(metafunc: pytest.Metafunc) -> bool:
    """Beside any other test, a YAML file of its name may be anything."""
    test = metafunc.definition
    if {"_litmus", "_instruments"}.intersection(metafunc.fixturenames):
        return True
    if any(mark.name in MARKERS for mark in test.iter_markers()):
        return True
    return bool(_undefined(test) and metafunc.config.stash[REPORTER].address())


def _point_id(point: dict[str, Any]) -> str:
    return ", ".join(f"{k}={v if isinstance(v, str) else json.dumps(v)}" for k, v in point.items())


@pytest.hookimpl(trylast=True)
def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    files = Files.of(metafunc.config)
    try:
        if not _is_for_litmus(metafunc):
            return
        settings = settings_of(metafunc, files)
        points = files.read("sweeps", settings.sweeps) if settings.sweeps else []
    except RigError as error:
        raise pytest.Collector.CollectError(f"{metafunc.definition.name}: {error}") from None
    metafunc.config.stash[_SETTINGS][_function_id(metafunc.definition)] = settings
    if points:
        names = list(points[0])
        # A test may read them from `context`, in place of taking them as arguments.
        metafunc.fixturenames.extend(name for name in names if name not in metafunc.fixturenames)
        values = [tuple(point.values()) for point in points]
        metafunc.parametrize(names, values, ids=list(map(_point_id, points)))
    for mark in settings.markers:
        if mark.name == "parametrize":
            metafunc.parametrize(*mark.args, **mark.kwargs)


def _instrument_names(config: pytest.Config, items: Iterable[pytest.Item]) -> set[str]:
    """A misspelt fixture in a test that has nothing to do with the rig must not take its lease."""
    sure: set[str] = set()
    unsure: set[str] = set()
    for item in items:
        uses_rig = "rig_session" in getattr(item, "fixturenames", ())
        (sure if uses_rig else unsure).update(_undefined(item))
    if unsure - sure:
        with contextlib.suppress(RigError):
            address = config.stash[REPORTER].address()
            if address.rig:
                return sure | unsure
            if address:
                with Rig(address) as rig:
                    sure |= unsure.intersection(map(fixture_name, devices_of(rig)))
    return sure


def _instrument_fixture(name: str) -> Any:
    def instrument(_instruments: Instruments) -> Instrument:
        """An instrument of the rig."""
        try:
            return _instruments[name]
        except RigError as error:
            problem = str(error)
        pytest.fail(problem, pytrace=False)

    return pytest.fixture(instrument, scope="session", name=name)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    names = _instrument_names(config, items)
    if names:
        fixtures = types.ModuleType("rigd.litmus.instruments")
        vars(fixtures).update({name: _instrument_fixture(name) for name in names})
        config.pluginmanager.register(fixtures)
    for item in items:
        used: list[str] = getattr(item, "fixturenames", [])
        if names & _undefined(item) or "_instruments" in used:
            # `rig` sets the channels back after the test.
            used.extend(fixture for fixture in ("rig_session", "rig") if fixture not in used)
        if settings := config.stash[_SETTINGS].get(_function_id(item)):
            for mark in settings.markers:
                if mark.name != "parametrize":
                    item.add_marker(mark)
            run = functools.partial(run_test, item, item.runtest, settings.retry)
            item.runtest = run  # type: ignore[method-assign]


@pytest.fixture(scope="session")
def _instruments(rig_session: Rig) -> Instruments:
    return Instruments(rig_session)


@pytest.fixture(scope="session")
def instruments(_instruments: Instruments) -> Instruments:
    """The rig's instruments by name. Each is also a fixture of that name."""
    return _instruments


@pytest.fixture(scope="session")
def pins(_instruments: Instruments, pytestconfig: pytest.Config) -> dict[str, Instrument]:
    """The instrument that the fixture file wires each of the product's pins to."""
    wired = [
        connection
        for connection in Files.of(pytestconfig).connections.values()
        if connection["dut_pin"]
    ]
    return {
        connection["dut_pin"]: _instruments[connection["instrument"]]
        for connection in reversed(wired)
    }


@pytest.fixture
def _litmus(rig_session: Rig, request: pytest.FixtureRequest) -> Context:
    request.getfixturevalue("rig")
    config, item = request.config, request.node
    settings = config.stash[_SETTINGS].get(_function_id(item))
    params = item.callspec.params if hasattr(item, "callspec") else {}
    try:
        if settings is None:
            problem = "name `verify`, `context`, `logger` or `limits` among the test's arguments"
        else:
            files, guardband = Files.of(config), _options.guardband(config)
            context = Context(rig_session, files, settings, params, guardband)
            item.stash[MEASURING_ERRORS] = context._errors
            return context
    except RigError as error:
        problem = str(error)
    pytest.fail(problem, pytrace=False)


@pytest.fixture
def context(_litmus: Context) -> Context:
    """The test's conditions, by `.get_param(name, default)`."""
    return _litmus


@pytest.fixture
def verify(_litmus: Context) -> Callable[..., Any]:
    """`verify(name, value, limit=None, characteristic=None)` records a value and judges it."""
    return _litmus.verify


@pytest.fixture
def measure(_litmus: Context) -> Callable[..., Any]:
    """`measure(name, value)` records a value without judging it."""
    return _litmus.measure


@pytest.fixture
def logger(_litmus: Context) -> types.SimpleNamespace:
    """`logger.measure(name, value)` records a value without judging it."""
    return types.SimpleNamespace(measure=_litmus.measure)


@pytest.fixture
def limits(_litmus: Context) -> Limits:
    """The bounds of each limit by name, under the test's conditions."""
    return _litmus.limits
