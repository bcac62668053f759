"""Each suite's own modules, though another suite may have some of the same names."""

from __future__ import annotations

import os
import sys
from types import ModuleType


class Modules:
    def __init__(self) -> None:
        self._root, self._path, self._ours = os.getcwd(), list(sys.path), set(sys.modules)
        self._folder: str | None = None
        self._set_aside: dict[str, dict[str, ModuleType]] = {}

    def turn_to(self, manifest: str) -> None:
        """From now on, `import` finds what is nearest to this manifest."""
        folder = os.path.dirname(os.path.abspath(manifest))
        if folder == self._folder:
            return
        if self._folder:
            self._set_aside[self._folder] = self._take_out(self._folder)
        self._folder, above = folder, os.path.dirname(folder)
        is_in_project = above.startswith(os.path.join(self._root, ""))
        sys.path[:] = [folder, *([above] if is_in_project else []), *self._path, above]
        sys.modules.update(self._set_aside.pop(folder, {}))

    def _take_out(self, folder: str) -> dict[str, ModuleType]:
        # A module may have added to the path, to reach its helpers.
        added = [os.path.abspath(folder) for folder in sys.path if folder not in self._path]
        searched = {self._root, folder, os.path.dirname(folder), *added}

        def is_local(name: str) -> bool:
            about = getattr(sys.modules.get(name), "__dict__", {})
            places = about.get("__path__") or [about.get("__file__")]
            return any(
                place and os.path.dirname(os.path.abspath(place)) in searched for place in places
            )

        tops = {name.partition(".")[0] for name in list(sys.modules)} - self._ours
        local = set(filter(is_local, tops))
        names = [name for name in list(sys.modules) if name.partition(".")[0] in local]
        return {name: sys.modules.pop(name) for name in names}
