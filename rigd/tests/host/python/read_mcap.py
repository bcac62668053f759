"""read_mcap.py FILE: counts a segment's messages as a stream and as users open it, checking CRCs."""

import json
import sys

from mcap.reader import NonSeekingReader, make_reader


def count(reader):
    return sum(1 for _ in reader.iter_messages())


with open(sys.argv[1], "rb") as file:
    streamed = count(NonSeekingReader(file, validate_crcs=True))
with open(sys.argv[1], "rb") as file:
    opened = count(make_reader(file, validate_crcs=True))
print(json.dumps({"streamed": streamed, "opened": opened}))
