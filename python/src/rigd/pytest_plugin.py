"""The pytest plugin: its options and fixtures. It does nothing unless a test uses one."""

from __future__ import annotations

import asyncio
import contextlib
import dataclasses
import inspect
import os
from collections.abc import Generator, Iterator
from typing import Any

import pytest

from . import _pytest_arguments, crucihil
from ._bench import Address
from ._cleanup import Snapshot
from ._errors import RigError
from ._hardci import HardCI
from ._pytest_run import REPORTER, REQUIREMENT_MARKS, Reporter
from ._reporting import UNIT
from ._rig import Rig
from .litmus import _options as litmus
from .litmus._files import Files

pytest_plugins = ["rigd.litmus._plugin", "rigd._pytest_token"]

_HARDCI_CONFIG = ".hardci/config.yaml"
_OPTIONS = {
    "rig": ("FILE", "start a private rigd on this rig file, or on `demo`"),
    "rig_socket": ("PATH", "the socket of rigd (default: $RIGD_SOCKET, then the service's)"),
    "rig_ssh": ("HOST", "reach the bench through ssh"),
    "rig_lab": ("FILE", "go through the lab of this file (default: $RIGD_LAB)"),
    "rig_bench": ("NAME", "use this bench of the lab (default: $RIGD_BENCH)"),
    "rig_on": ("SELECTOR", "use any bench of the lab that has these labels"),
    "rig_wait": ("TIME", "how long to queue if the rig is leased, such as 30m"),
    "rig_project": ("NAME", "what the history is kept under (default: as for `hilctl run`)"),
}


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("rigd")
    hardci = {"hardci_config": ("FILE", f"HardCI's config, as a rig (default: {_HARDCI_CONFIG})")}
    for name, (metavar, meaning) in {**_OPTIONS, **hardci}.items():
        try:
            group.addoption("--" + name.replace("_", "-"), metavar=metavar, help=meaning)
        except ValueError:  # HardCI's own plugin is installed too.
            continue
        parser.addini(name, meaning)
    parser.addini("rig_suite_version", "the version of these tests, for the reports")


@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests(
    early_config: pytest.Config, parser: pytest.Parser, args: list[str]
) -> Generator[None, Any, None]:
    ours = ["--" + name.replace("_", "-") for name in (*_OPTIONS, "hardci_config")]
    _pytest_arguments.abandon_if_misread(early_config, args, [*ours, *litmus.NAMING_FILES])
    yield
    litmus.add_options(parser)


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> int | None:
    return _pytest_arguments.start_again(config)


def pytest_configure(config: pytest.Config) -> None:
    for mark in REQUIREMENT_MARKS:
        config.addinivalue_line("markers", f"{mark}(*ids): what the test verifies, for the reports")
    reporter = Reporter(
        config,
        lambda: _address(config),
        project=config.getoption("rig_project")
        or os.environ.get("RIGD_PROJECT")
        or config.getini("rig_project"),
        wait=config.getoption("rig_wait") or config.getini("rig_wait") or None,
        unit=lambda: _unit(config),
    )
    if litmus.option(config, "station") or litmus.option(config, "mock"):
        # A mistake in these is told once, and not by each test.
        with contextlib.suppress(RigError):
            _address(config)
    config.stash[REPORTER] = reporter
    config.pluginmanager.register(reporter, "rigd-reporter")


def _unit(config: pytest.Config) -> dict[str, Any]:
    """What the run is recorded with. A unit that fails before it is measured counts too."""
    unit = {name: litmus.option(config, name) for name in UNIT}
    if litmus.option(config, "product"):
        unit["product"] = (Files.of(config).product or {}).get("id")
    elif not os.environ.get("RIGD_PRODUCT"):
        # The only file in `products/` may be anything. A test that needs it names its mistake.
        with contextlib.suppress(RigError):
            unit["product"] = (Files.of(config).product or {}).get("id")
    return unit


def _address(config: pytest.Config) -> Address:
    def named(get: Any, folder: os.PathLike[str]) -> Address:
        def path(name: str) -> str | None:
            return os.path.join(folder, os.path.expanduser(get(name))) if get(name) else None

        ssh = get("rig_ssh") or None
        rig = "demo" if get("rig") == "demo" else path("rig")
        socket = get("rig_socket") or None if ssh else path("rig_socket")
        bench, on = get("rig_bench") or None, get("rig_on") or None
        address = Address(socket, ssh, rig, path("rig_lab"), bench, on)
        return address or Address(rig=path("hardci_config"))

    files, by_option = Files.of(config), named(config.getoption, config.invocation_params.dir)
    station = files.station(litmus.option(config, "station"))
    if station and by_option:
        raise pytest.UsageError("--station is a rig of its own: leave out the other one")
    hardci = config.rootpath / _HARDCI_CONFIG
    address = (
        by_option
        or station
        or Address.of_environment()
        or named(config.getini, config.rootpath)
        or files.station(files.project().get("default_station"))
        or Address.of_service()
        or Address(rig=str(hardci) if hardci.exists() else None)
    )
    if address.in_lab:
        # The lab is mostly named once for the project or the shell, and the bench for each run.
        lab = address.lab or os.environ.get("RIGD_LAB")
        lab = lab or named(config.getini, config.rootpath).lab
        address = dataclasses.replace(address, lab=lab)
        if not (address.bench or address.on):
            bench = os.environ.get("RIGD_BENCH") or config.getini("rig_bench") or None
            address = dataclasses.replace(address, bench=bench, on=config.getini("rig_on") or None)
    if not address.virtual and litmus.option(config, "mock"):
        remedy = 'give --station, or --rig with a file whose instruments have driver = "virtual"'
        raise pytest.UsageError(f"--mock-instruments cannot change a rig file: {remedy}")
    return address


@pytest.fixture(scope="session")
def rig_session(pytestconfig: pytest.Config) -> Rig:
    """The leased rig, for fixtures of a wider scope. What they set up, they clean up."""
    if getattr(pytestconfig, "workerinput", {}).get("workercount", 1) > 1:
        problem = "a rig takes one test at a time: run these tests without xdist's -n"
        pytest.fail(problem, pytrace=False)
    try:
        if not _address(pytestconfig):
            problem = "no rig is configured: give --rig, --rig-socket, --rig-ssh or $RIGD_SOCKET"
            if os.environ.get("CI", "").strip().lower() in ("", "0", "false"):
                pytest.skip(problem)
            pytest.fail(f"{problem} ($CI is set, so this is no skip)", pytrace=False)
        reporter = pytestconfig.stash[REPORTER]
        run = reporter.open()
        reporter.adopt()
        return run.rig
    except RigError as error:
        problem = str(error)
    pytest.fail(problem, pytrace=False)


@pytest.fixture
def rig(rig_session: Rig, request: pytest.FixtureRequest) -> Iterator[Rig | crucihil.Rig]:
    """The leased rig, put back afterwards as it was found. An async test gets CruciHiL's API."""
    reporter = request.config.stash[REPORTER]
    reporter.adopt()
    found = Snapshot(rig_session)
    if _is_async(getattr(request, "function", None)):
        reporter.async_rig = async_rig = crucihil.Rig._on(rig_session)
        yield async_rig
    else:
        yield rig_session
    found.restore()


@pytest.fixture(scope="session")
def _hardci_server(rig_session: Rig, pytestconfig: pytest.Config) -> Iterator[HardCI]:
    server = HardCI(rig_session, str(pytestconfig.rootpath))
    yield server
    server._close()


@pytest.fixture
def hardci(_hardci_server: HardCI, pytestconfig: pytest.Config) -> Iterator[HardCI]:
    """HardCI's tools, by `.call(name, arguments)`. Its sessions are stopped after each test."""
    pytestconfig.stash[REPORTER].adopt()
    yield _hardci_server
    _hardci_server._stop_sessions()


def _is_async(function: Any) -> bool:
    return function is not None and (
        inspect.iscoroutinefunction(function)
        or inspect.iscoroutinefunction(inspect.unwrap(function))
    )


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem: pytest.Function) -> bool | None:
    """Runs an async test of the rig that no other plugin has taken, which pytest might skip."""
    ours = pyfuncitem.config.stash[REPORTER].async_rig
    taken = "anyio_backend" in pyfuncitem.funcargs
    if not ours or taken or not inspect.iscoroutinefunction(pyfuncitem.obj):
        return None
    names = pyfuncitem._fixtureinfo.argnames
    asyncio.run(pyfuncitem.obj(**{name: pyfuncitem.funcargs[name] for name in names}))
    return True
