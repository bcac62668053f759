"""read_mcap.py FILE: counts the messages of a segment by a scan and by its index, checking CRCs."""

import json
import sys

from mcap.reader import NonSeekingReader, SeekingReader


def count(reader):
    return sum(1 for _ in reader.iter_messages())


with open(sys.argv[1], "rb") as file:
    scanned = count(NonSeekingReader(file, validate_crcs=True))
with open(sys.argv[1], "rb") as file:
    reader = SeekingReader(file, validate_crcs=True)
    compression = sorted({chunk.compression for chunk in reader.get_summary().chunk_indexes})
    print(json.dumps({"scanned": scanned, "indexed": count(reader), "compression": compression}))
