"""Makes `--rig-socket PATH` mean what `--rig-socket=PATH` does.

pytest chooses its root folder and its ini file before it knows a plugin's options, and so takes
PATH for a place of tests. The root names the project and begins every test's id. No hook comes early
enough to prevent that, so a session that began in this way is left empty and started again.
"""

from __future__ import annotations

import os
import shlex
from collections.abc import Collection, Iterable

import pytest

_ADDED = "PYTEST_ADDOPTS"
_AGAIN = pytest.StashKey[list[str]]()


def _joined(arguments: Iterable[object], options: Collection[str]) -> list[str]:
    """Joins each of `options` to its value, where that is the name of a file or a folder."""
    joined: list[str] = []
    for argument in map(str, arguments):
        if joined and joined[-1] in options and "--" not in joined and os.path.exists(argument):
            joined[-1] += f"={argument}"
        else:
            joined.append(argument)
    return joined


def abandon_if_misread(
    config: pytest.Config, arguments: list[str], options: Collection[str]
) -> None:
    """`arguments` are those that pytest is about to parse."""
    typed = list(map(str, config.invocation_params.args))
    added = shlex.split(os.environ.get(_ADDED, ""))
    if _joined(added, options) != added:
        os.environ[_ADDED] = shlex.join(_joined(added, options))
    elif _joined(typed, options) == typed:
        return
    config.stash[_AGAIN] = _joined(typed, options)
    config.known_args_namespace.noconftest = True
    arguments.clear()


def start_again(config: pytest.Config) -> int | None:
    """Returns the exit status of the real session, if this one was abandoned."""
    if _AGAIN not in config.stash:
        return None
    return pytest.main(config.stash[_AGAIN], list(config.invocation_params.plugins or ()))
