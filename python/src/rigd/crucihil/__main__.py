"""`hilctl run` starts this for a suite that has Python tests."""

import argparse
import signal
import sys

from .. import RigError, connect
from ._worker import Worker


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m rigd.crucihil", description=__doc__)
    parser.add_argument("--run", required=True, metavar="ID", help="a run that has $RIGD_LEASE")
    run_id = parser.parse_args().run
    if sys.flags.optimize:
        parser.error("with -O or $PYTHONOPTIMIZE, Python skips each `assert`: leave it out")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with connect() as client:
            Worker(client, run_id).serve()
    except RigError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return 0


if __name__ == "__main__":
    sys.exit(main())
