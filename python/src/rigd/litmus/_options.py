"""Litmus's command-line options."""

from __future__ import annotations

from typing import Any

import pytest

_OPTIONS = {
    "product": (("--product", "--part"), "ID", "the specification: its id or its file"),
    "fixture": (("--fixture",), "ID", "which instrument each pin is wired to: its id or its file"),
    "station": (("--station",), "ID", "start a private rigd on Litmus's station file"),
    "serial": (("--dut-serial", "--uut-serial"), "TEXT", "the serial number of the unit"),
    "phase": (("--test-phase",), "NAME", "such as validation or production"),
    "operator": (("--operator",), "NAME", "who runs the tests"),
    "guardband": (("--guardband",), "PERCENT", "narrow each limit that has no guard band"),
    "profile": (("--test-profile",), "NAME", "refused: rigd has no profiles"),
    "data_dir": (("--data-dir",), "DIR", "refused: rigd keeps the history"),
    "mock": (("--mock-instruments",), None, "make the instruments of --station virtual"),
}
#: The options whose value may be a file.
NAMING_FILES = [
    flag for flags, metavar, _ in _OPTIONS.values() if metavar == "ID" for flag in flags
]
_REFUSED = {
    "profile": "rigd has no profiles: put the keys of --test-profile in the sidecar",
    "data_dir": "rigd keeps the history, so leave out --data-dir; `hilctl export` writes it out",
}


def add_options(parser: pytest.Parser) -> None:
    """The names are common words, so one that a conftest or a plugin has taken stays theirs."""

    def is_free(flag: str) -> bool:
        try:
            return bool(parser.parse_known_and_unknown_args([f"{flag}=0"])[1])
        except pytest.UsageError:
            return False

    group = parser.getgroup("rigd")
    for name, (flags, metavar, meaning) in _OPTIONS.items():
        kind: dict[str, Any] = {"metavar": metavar} if metavar else {"action": "store_true"}
        if free := list(filter(is_free, flags)):
            group.addoption(*free, dest=f"litmus_{name}", help=meaning, **kind)


def option(config: pytest.Config, name: str) -> Any:
    return config.getoption(f"litmus_{name}", None)


def guardband(config: pytest.Config) -> float | None:
    if not (given := option(config, "guardband")):
        return None
    try:
        if 0 <= (percent := float(given.strip().rstrip("%"))) < 100:
            return percent
    except ValueError:
        pass
    raise pytest.UsageError(f"--guardband takes a percentage from 0 to below 100, not {given!r}")


def check_options(config: pytest.Config) -> None:
    for name, refusal in _REFUSED.items():
        if option(config, name):
            raise pytest.UsageError(refusal)
    guardband(config)
