"""The kernel's J1939 at address 0x31. It returns a message in both modes, and prints what comes."""

import socket
import sys

PGN, RIG = 0xEF00, 0x80

with socket.socket(socket.PF_CAN, socket.SOCK_DGRAM, socket.CAN_J1939) as node:
    node.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
    node.bind((sys.argv[1], socket.J1939_NO_NAME, PGN, 0x31))
    print("ready", flush=True)
    first = message = node.recv(2000)
    node.sendto(first[::-1], (sys.argv[1], socket.J1939_NO_NAME, PGN, RIG))
    node.sendto(first[::-1], (sys.argv[1], socket.J1939_NO_NAME, PGN, socket.J1939_NO_ADDR))
    while True:
        print(message.hex(), flush=True)
        message = node.recv(2000)
