"""What the markers and the sidecar say of one test."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pytest

from .._errors import RigError, failure
from ._files import Files
from ._limits import as_json

KEYS = ("limits", "sweeps", "mocks", "characteristics", "connections", "retry", "prompts")
MARKERS = {f"{prefix}_{key}": key for prefix in ("litmus", "testerkit") for key in KEYS}


@dataclass
class Settings:
    limits: dict[str, Any] = field(default_factory=dict)
    sweeps: list[dict[str, Any]] = field(default_factory=list)
    characteristics: list[str] = field(default_factory=list)
    connections: list[str] | dict[str, Any] | None = None
    retry: dict[str, Any] | None = None
    markers: list[pytest.MarkDecorator] = field(default_factory=list)

    def add(self, inner: Mapping[str, Any]) -> None:
        self.limits.update(inner["limits"])
        self.sweeps += inner["sweeps"]
        self.characteristics = inner["characteristics"] or self.characteristics
        self.connections = inner["connections"] or self.connections
        self.retry = inner["retry"] or self.retry
        self.markers += (
            _mark(*marker) for entry in inner["runner"]["markers"] for marker in entry.items()
        )


def _mark(name: str, given: Any) -> pytest.MarkDecorator:
    mark: pytest.MarkDecorator = getattr(pytest.mark, name)
    if isinstance(given, dict):
        return mark.with_args(**given)
    return mark.with_args(*given if isinstance(given, list) else [] if given is None else [given])


def _entry_of(mark: pytest.Mark) -> dict[str, Any]:
    """A marker takes its key's value whole, item by item, or as keywords."""
    key, arguments = MARKERS[mark.name], as_json(mark.args)
    items = arguments[0] if len(arguments) == 1 and isinstance(arguments[0], list) else arguments
    keywords = as_json(mark.kwargs)
    if key in ("sweeps", "mocks"):
        return {key: [*items, keywords] if keywords else items}
    if items and all(isinstance(item, dict) for item in items):
        return {key: {name: value for item in (*items, keywords) for name, value in item.items()}}
    if items and keywords:
        raise _mistake(f"{mark.name} takes a list or keywords, and not both")
    return {key: items or keywords}


def _mistake(summary: str) -> RigError:
    return failure(
        "invalid_argument", summary, "docs/reference/python-api.md describes sidecars and markers"
    )


def _levels(entry: Mapping[str, Any], names: list[str]) -> Iterator[Mapping[str, Any]]:
    """Goes from the outermost in. A method is under its class, `Class.method`, or its name."""
    yield entry
    keys = {".".join(names[:end]): names[end:] for end in range(1, len(names) + 1)}
    if len(names) > 1:
        keys = {names[0]: names[1:], names[-1]: [], **keys}
    for key, rest in keys.items():
        if key in entry["tests"]:
            yield from _levels(entry["tests"][key], rest)


def _check_names(entry: Mapping[str, Any], holder: object, file: Path) -> None:
    """The limits and sweeps of a misspelt test would otherwise go unused."""
    classes = [
        member for member in getattr(holder, "__dict__", {}).values() if isinstance(member, type)
    ]
    for key, inner in entry["tests"].items():
        found: Any = next((owner for owner in (holder, *classes) if hasattr(owner, key)), holder)
        for name in key.split("."):
            found = getattr(found, name, None)
        if found is None:
            module = file.with_suffix(".py").name
            raise _mistake(f"{file.name} names the test `{key}`, and {module} has none such")
        _check_names(inner, found, file)


def settings_of(metafunc: pytest.Metafunc, files: Files) -> Settings:
    """The sidecar goes over the markers, so that a limit can change without the code."""
    settings, test = Settings(), metafunc.definition
    files.project()  # It is refused if it would change a limit.
    for node in test.listchain():
        for mark in node.own_markers:
            if mark.name in MARKERS:
                settings.add(files.read("settings", _entry_of(mark)))
    if file := files.sidecar(test.path):
        sidecar = files.read("sidecar", os.path.relpath(file, test.config.rootpath))
        _check_names(sidecar, metafunc.module, file)
        classes = [node.name for node in test.listchain() if isinstance(node, pytest.Class)]
        for level in _levels(sidecar, [*classes, test.name]):
            settings.add(level)
    return settings
