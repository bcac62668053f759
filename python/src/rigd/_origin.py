"""Where a run comes from, named as `hilctl run` names it."""

from __future__ import annotations

import contextlib
import os
import re
import subprocess
from pathlib import Path


def project(root: Path) -> str | None:
    with contextlib.suppress(OSError):
        text = (root / ".hilctl.toml").read_text(encoding="utf-8-sig", errors="replace")
        # Python has no reader of TOML before 3.11.
        if named := re.search(r"""^\s*project\s*=\s*(["'])(.+?)\1""", text, re.MULTILINE):
            return named[2]
    return os.path.basename(_git(root, "rev-parse", "--show-toplevel") or "") or None


def revision(root: Path) -> str | None:
    described = _git(root, "describe", "--always", "--dirty", "--exclude=*", "--abbrev=40")
    return described or _first_set("CI_COMMIT_SHA", "GITHUB_SHA")


def starter() -> str | None:
    """The page of the CI job that we run in, or else the user."""
    github = [os.environ.get(f"GITHUB_{part}") for part in ("SERVER_URL", "REPOSITORY", "RUN_ID")]
    action = "{}/{}/actions/runs/{}".format(*github) if all(github) else None
    return _first_set("CI_JOB_URL", "BUILD_URL") or action or _first_set("USER", "LOGNAME")


def _first_set(*variables: str) -> str | None:
    return next(filter(None, map(os.environ.get, variables)), None)


def _git(folder: Path, *arguments: str) -> str | None:
    try:
        done = subprocess.run(
            ["git", *arguments], cwd=folder, capture_output=True, timeout=10, check=True
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return os.fsdecode(done.stdout).strip()
