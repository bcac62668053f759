"""Downloads a file with udsoncan on python-can, and prints the seconds: INTERFACE FILE."""

import sys
import time
from pathlib import Path

import can
import isotp
from udsoncan import MemoryLocation
from udsoncan.client import Client
from udsoncan.connections import PythonIsoTpConnection

image = Path(sys.argv[2]).read_bytes()
where = MemoryLocation(0, len(image), address_format=32, memorysize_format=32)
address = isotp.Address(isotp.AddressingMode.Normal_11bits, txid=0x7E0, rxid=0x7E8)
with can.Bus(sys.argv[1], interface="socketcan", fd=True) as bus:
    notifier = can.Notifier(bus, [])
    params = {"can_fd": True, "tx_data_length": 64}
    stack = isotp.NotifierBasedCanStack(bus, notifier, address=address, params=params)
    with Client(PythonIsoTpConnection(stack), config={"use_server_timing": False}) as client:
        began = time.monotonic()
        client.change_session(2)
        size = client.request_download(where).service_data.max_length - 2
        for number, start in enumerate(range(0, len(image), size), 1):
            client.transfer_data(number % 256, image[start : start + size])
        client.request_transfer_exit()
        print(time.monotonic() - began)
    notifier.stop()
