"""Prints the best time in which cantools loads a DBC, in milliseconds, and its number of signals."""

import json
import sys
import time

import cantools.database


def main(path: str, rounds: int) -> None:
    times = []
    for _ in range(rounds):
        start = time.perf_counter()
        database = cantools.database.load_file(path, strict=False)
        times.append(time.perf_counter() - start)
    assert isinstance(database, cantools.database.Database)
    signals = sum(len(message.signals) for message in database.messages)
    print(json.dumps([min(times) * 1000, signals]))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
