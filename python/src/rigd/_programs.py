"""Running hilctl and rigd."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Iterator, Sequence
from typing import Any

from ._errors import RigError, failure

# The safe state may wait a minute for a flash in progress.
_STOP_TIMEOUT = 70
_WRONG_INPUT = 2


def find(name: str) -> str:
    """The program that our wheel has installed, or else the one on PATH or beside the other."""
    beside = [os.path.realpath(path) for path in map(shutil.which, ("hilctl", "rigd")) if path]
    # An environment's programs are on PATH only while it is active.
    own = [sysconfig.get_path("scripts")] if sys.prefix != sys.base_prefix else []
    folders = [*own, *os.get_exec_path(), *map(os.path.dirname, beside)]
    found = shutil.which(name, path=os.pathsep.join(folders))
    if not found:
        remedy = f"install {name}; in a checkout, build it and put target/debug on PATH"
        raise failure("daemon_unreachable", f"{name} is not on PATH", remedy)
    return found


def environment(lease: str | None) -> dict[str, str]:
    """This process's environment, with this lease and no other."""
    inherited = {name: value for name, value in os.environ.items() if name != "RIGD_LEASE"}
    return {**inherited, "RIGD_LEASE": lease} if lease else inherited


def hilctl_json(
    arguments: Sequence[str],
    *,
    stdin: bytes = b"",
    lease: str | None = None,
    cwd: os.PathLike[str] | None = None,
) -> dict[str, Any]:
    """The result of one command, also if that is a failure."""
    command = [os.path.abspath(find("hilctl")), "--json", *arguments]
    done = subprocess.run(
        command, input=stdin, capture_output=True, env=environment(lease), cwd=cwd, check=False
    )
    try:
        result: dict[str, Any] = json.loads(done.stdout)
    except ValueError:
        said = done.stderr.decode(errors="replace").strip()
        raise failure("invalid_argument", f"hilctl failed: {said}", "see its message") from None
    return result


class Program:
    """A child that ends when its stdin closes, so that it does not outlive us if we are killed."""

    def __init__(
        self,
        name: str,
        arguments: Sequence[str],
        *,
        lease: str | None = None,
        cwd: str | None = None,
    ) -> None:
        self._name = name
        program = os.path.abspath(find(name))
        self._stderr = tempfile.TemporaryFile()  # noqa: SIM115 (it lasts as long as the child)
        self._child = subprocess.Popen(
            [program, *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._stderr,
            env=environment(lease),
            cwd=cwd,
            # Ctrl-C is for us alone: we still have to clean up through it.
            start_new_session=True,
        )
        self._stderr_tail = ""

    def lines(self) -> Iterator[bytes]:
        assert self._child.stdout
        with self._child.stdout as stdout:
            yield from stdout

    def write(self, data: bytes) -> None:
        assert self._child.stdin
        self._child.stdin.write(data)
        self._child.stdin.flush()

    def stop(self) -> None:
        assert self._child.stdin
        with contextlib.suppress(OSError):
            self._child.stdin.close()
        try:
            self._child.wait(_STOP_TIMEOUT)
        except subprocess.TimeoutExpired:
            self._child.kill()
            self._child.wait()
        with contextlib.suppress(ValueError), self._stderr as stderr:
            stderr.seek(max(0, stderr.seek(0, os.SEEK_END) - 4000))
            self._stderr_tail = stderr.read().decode(errors="replace").strip()

    def why_ended(self) -> RigError:
        self.stop()
        status = self._child.returncode
        return failure(
            "invalid_argument" if status == _WRONG_INPUT else "daemon_unreachable",
            f"{self._name} ended with status {status}: {self._stderr_tail or 'it said nothing'}",
            "mend what its message names",
        )
