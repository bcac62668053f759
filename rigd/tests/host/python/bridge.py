"""A test adapter and CAN bridge in one. The file `trick` makes it misbehave at its next request."""

import json
import os
import sys
import time
from pathlib import Path

values = {"sense": 0.50}
received = []


def answer(method, params):
    if method == "set_value":
        values[params["channel"]] = params["value"]
    elif method == "measure":
        return {"value": values[params["channel"]]}
    elif method == "send":
        received.append({**params["frame"], "id": hex(params["frame"]["id"] + 1)})
    elif method == "read":
        inbox = Path("inbox")
        if inbox.exists():
            received.extend(json.loads(inbox.read_text()))
            inbox.unlink()
        frames = received[:]
        received.clear()
        return {"frames": frames}
    return {}


Path("pid").write_text(str(os.getpid()))
for line in sys.stdin:
    request = json.loads(line)
    reply = {"id": request["id"]}
    trick = ""
    if request["method"] != "read":
        with open("requests", "a") as log:
            log.write(line)
        if Path("trick").exists():
            trick = Path("trick").read_text()
            Path("trick").unlink()
            print(f"about to {trick}", file=sys.stderr, flush=True)
    if trick == "die":
        sys.exit(3)
    elif trick == "hang":
        time.sleep(1000)
    elif trick == "dawdle":
        while not Path("go").exists():
            time.sleep(0.01)
    elif trick == "babble":
        print("\x1b[2Jno JSON", flush=True)
        continue
    elif trick == "flood":
        while True:
            print("y")
    elif trick == "ramble":
        print("x" * (2 << 20), flush=True)
    elif trick == "chat":
        print('starting\n\n{"id": 0}\r')
    if trick == "decline":
        reply["result"] = {"ok": False, "error_type": "relay_stuck", "summary": "the relay sticks"}
    elif trick == "complain":
        reply["error"] = "no such luck"
    elif trick == "misshape":
        reply["result"] = [1]
    elif trick == "clamp":
        reply["result"] = {"ok": True, "value": request["params"]["value"] / 2}
    elif trick == "overload":
        reply["result"] = {"ok": True, "value": 9.9e37}
    elif trick == "affirm":
        reply["result"] = {"ok": True, "value": True}
    elif trick == "convert":
        reply["result"] = {"ok": True, "value": 5000, "unit": "mV"}
    else:
        reply["result"] = {"ok": True, **answer(request["method"], request["params"])}
    print(json.dumps(reply), flush=True)
