"""Talks to a virtual ECU with udsoncan, over the kernel's ISO-TP, and prints what it learns."""

import json
import sys

# Both packages would load python-can, which is not used here and takes long under emulation.
sys.modules["can"] = None

import isotp
from udsoncan import AsciiCodec
from udsoncan.client import Client
from udsoncan.connections import IsoTPSocketConnection
from udsoncan.exceptions import NegativeResponseException

VIN = 0xF190
config = {
    "data_identifiers": {VIN: AsciiCodec(17)},
    # An emulated CPU cannot keep to the 50 ms that the ECU announces.
    "use_server_timing": False,
    "p2_timeout": 30,
    "p2_star_timeout": 30,
    "request_timeout": 60,
}
address = isotp.Address(isotp.AddressingMode.Normal_11bits, txid=0x7E0, rxid=0x7E8)
learnt = {}
with Client(IsoTPSocketConnection(sys.argv[1], address), config=config) as client:
    learnt["vin"] = client.read_data_by_identifier_first(VIN)
    try:
        client.write_data_by_identifier(VIN, "WRITTENBYUDSONCAN")
    except NegativeResponseException as refusal:
        learnt["refusal"] = refusal.response.code_name
    learnt["p2_star"] = client.change_session(3).service_data.p2_star_server_max
    client.tester_present()
    client.write_data_by_identifier(VIN, "WRITTENBYUDSONCAN")
    learnt["routine"] = client.start_routine(0x0203).service_data.routine_status_record.hex()
    codes = client.get_dtc_by_status_mask(0xFF).service_data.dtcs
    learnt["dtcs"] = [[code.id, code.status.confirmed] for code in codes]
    client.clear_dtc()
    learnt["left"] = client.get_number_of_dtc_by_status_mask(0xFF).service_data.dtc_count
    client.ecu_reset(1)
print(json.dumps(learnt))
