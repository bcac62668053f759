"""The project's YAML files. hilctl reads them, so that their rules exist once."""

from __future__ import annotations

import os
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import pytest

from .._bench import Address
from .._connection import encode
from .._errors import error_of
from .._programs import hilctl_json
from ._options import option

_SUFFIXES = (".yaml", ".yml")


class Files:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._results: dict[bytes, dict[str, Any]] = {}

    @classmethod
    def of(cls, config: pytest.Config) -> Files:
        return config.stash.setdefault(_FILES, cls(config))

    def call(self, tool: str, arguments: Mapping[str, Any], *options: str) -> dict[str, Any]:
        """Calls a tool of hilctl's in the project's root, once for each question."""
        __tracebackhide__ = True
        request = encode(arguments)
        if request not in self._results:
            command = [*options, "call", tool, "-"]
            self._results[request] = hilctl_json(command, stdin=request, cwd=self._config.rootpath)
        if not self._results[request]["ok"]:
            raise error_of(self._results[request])
        return self._results[request]

    def read(self, part: str, given: Any) -> Any:
        __tracebackhide__ = True
        return self.call("read_litmus", {part: given})[part]

    def sidecar(self, module: Path) -> Path | None:
        return next(filter(Path.is_file, map(module.with_suffix, _SUFFIXES)), None)

    def project(self) -> dict[str, Any]:
        """The keys of litmus.yaml."""
        names = (stem + suffix for stem in ("litmus", "testerkit") for suffix in _SUFFIXES)
        name = next((name for name in names if (self._config.rootpath / name).is_file()), None)
        return self.read("project", name) if name else {}

    def station(self, given: str | None) -> Address:
        """`given` is an id or a path."""
        if not given:
            return Address()
        config = self._config
        by_id = [config.rootpath / "stations" / f"{given}{suffix}" for suffix in _SUFFIXES]
        for path in (config.invocation_params.dir / os.path.expanduser(given), *by_id):
            if path.is_file():
                mock = option(config, "mock") or self.project().get("mock_instruments")
                return Address(rig=str(path), virtual=bool(mock))
        raise pytest.UsageError(f"the station is neither a file {given} nor {by_id[0]}")

    def named(self, name: str, *folders: str, preferred: str = "") -> str | None:
        """The id or path in this option, or else the only file in `folders`."""
        if given := option(self._config, name):
            path = self._config.invocation_params.dir / os.path.expanduser(given)
            return str(path) if path.is_file() else given
        every = (path for folder in folders for path in (self._config.rootpath / folder).glob("*"))
        found = [path for path in every if path.suffix.lower() in _SUFFIXES]
        found = [path for path in found if path.stem == preferred] or found
        return str(found[0]) if len(found) == 1 else None

    @cached_property
    def product_name(self) -> str | None:
        # The value of `hilctl run --product` may be a label that has no specification.
        handed = os.environ.get("RIGD_PRODUCT", "")
        return self.named("product", "products", "parts", preferred=handed)

    @cached_property
    def fixture_name(self) -> str | None:
        default = None if option(self._config, "fixture") else self.project().get("default_fixture")
        return default or self.named("fixture", "fixtures")

    @cached_property
    def product(self) -> dict[str, Any] | None:
        return self.read("product", self.product_name) if self.product_name else None

    @cached_property
    def connections(self) -> dict[str, dict[str, Any]]:
        return self.read("fixture", self.fixture_name)["connections"] if self.fixture_name else {}


_FILES = pytest.StashKey[Files]()
