"""A lease's token, which must reach no traceback or report."""

from __future__ import annotations

import os

CONCEALED = "<lease>"
_known: set[str] = set()


class Token(str):
    """It is a text to JSON and to the environment, and does not show among a frame's variables."""

    def __new__(cls, text: str) -> Token:
        _known.add(str(text))
        return super().__new__(cls, text)

    def __repr__(self) -> str:
        return CONCEALED


def conceal(text: str) -> str:
    """Takes every token that this process has been given out of `text`."""
    for token in filter(None, [*_known, os.environ.get("RIGD_LEASE")]):
        text = text.replace(token, CONCEALED)
    return text
