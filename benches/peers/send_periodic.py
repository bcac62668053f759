"""Sends ids 1 to COUNT with python-can's send_periodic: INTERFACE COUNT PERIOD SECONDS."""

import sys
import time

import can

interface, count = sys.argv[1], int(sys.argv[2])
period, seconds = float(sys.argv[3]), float(sys.argv[4])
with can.Bus(interface, interface="socketcan") as bus:
    start = time.monotonic()
    for place in range(count):
        # Spread over one period, as rigd spreads them.
        time.sleep(max(0.0, start + period * place / count - time.monotonic()))
        frame = can.Message(arbitration_id=place + 1, is_extended_id=False, data=bytes(8))
        bus.send_periodic(frame, period)
    time.sleep(seconds)
