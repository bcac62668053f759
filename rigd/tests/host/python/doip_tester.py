"""Reflashes a virtual ECU with udsoncan over doipclient, and prints what it learns: HOST."""

import json
import sys
import zlib

# udsoncan would load python-can, which is not used here.
sys.modules["can"] = None

from doipclient import DoIPClient
from doipclient.connectors import DoIPClientUDSConnector
from udsoncan import MemoryLocation
from udsoncan.client import Client

HOST, ECU, TESTER = sys.argv[1], 0x1001, 0x0E80
IMAGE = bytes(range(251)) * 40
WHERE = MemoryLocation(0x8000, len(IMAGE), address_format=32, memorysize_format=32)
config = {
    "security_algo": lambda seed: bytes(byte ^ 0xFF for byte in seed),
    # A busy computer cannot keep to the 50 ms that the ECU announces.
    "use_server_timing": False,
    "p2_timeout": 30,
    "request_timeout": 60,
}


def download(client, length):
    client.change_session(2)
    client.unlock_security_access(1)
    client.start_routine(0xFF00)
    size = client.request_download(WHERE).service_data.max_length - 2
    for number, start in enumerate(range(0, length, size), 1):
        client.transfer_data(number, IMAGE[start : start + size])


def connect():
    link = DoIPClient(HOST, ECU, client_logical_address=TESTER)
    return Client(DoIPClientUDSConnector(link, close_connection=True), config=config)


def status(response):
    return response.service_data.routine_status_record.hex()


learnt = {"vin": DoIPClient.get_entity(HOST)[1].vin}
with connect() as client:
    download(client, 5000)
with connect() as client:
    learnt["cut_off"] = status(client.start_routine(0xFF01))
    download(client, len(IMAGE))
    client.request_transfer_exit()
    learnt["crc"] = status(client.start_routine(0x0202, zlib.crc32(IMAGE).to_bytes(4, "big")))
    learnt["whole"] = status(client.start_routine(0xFF01))
    client.ecu_reset(1)
    learnt["same"] = client.read_memory_by_address(WHERE).service_data.memory_block == IMAGE
print(json.dumps(learnt))
