"""read_mcap.py FILE: counts a segment's messages as a stream and as users open it, checking CRCs."""

import json
import sys

from mcap.reader import NonSeekingReader, make_reader


def count(reader):
    return sum(1 for _ in reader.iter_messages())


with open(sys.argv[1], "rb") as file:
    streamed = count(NonSeekingReader(file, validate_crcs=True))
with open(sys.argv[1], "rb") as file:
    reader = make_reader(file, validate_crcs=True)
    summary = reader.get_summary()
    indexed = summary and sorted({chunk.compression for chunk in summary.chunk_indexes})
    print(json.dumps({"streamed": streamed, "opened": count(reader), "indexed": indexed}))
