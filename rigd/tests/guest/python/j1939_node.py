"""The kernel's J1939 at address 0x31. It prints each message that it gets, and sends it back."""

import socket
import sys

PGN, RIG = 0xEF00, 0x80

with socket.socket(socket.PF_CAN, socket.SOCK_DGRAM, socket.CAN_J1939) as node:
    node.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
    node.bind((sys.argv[1], socket.J1939_NO_NAME, PGN, 0x31))
    print("ready", flush=True)
    for destination in (RIG, socket.J1939_NO_ADDR):
        message = node.recv(2000)
        print(message.hex(), flush=True)
        node.sendto(message[::-1], (sys.argv[1], socket.J1939_NO_NAME, PGN, destination))
    # To close the socket would end the broadcast, which the kernel is still sending.
    node.recv(2000)
