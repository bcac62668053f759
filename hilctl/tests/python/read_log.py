"""Prints a log as python-can reads it, one JSON object a frame."""

import json
import sys

import can

for message in can.LogReader(sys.argv[1], relative_timestamp=False):
    row = {
        "timestamp": message.timestamp,
        "channel": message.channel,
        "id": message.arbitration_id,
        "extended": message.is_extended_id,
        "remote": message.is_remote_frame,
        "error": message.is_error_frame,
        "fd": message.is_fd,
        "brs": message.bitrate_switch,
        "direction": "rx" if message.is_rx else "tx",
        "data": message.data.hex(),
    }
    print(json.dumps(row))
