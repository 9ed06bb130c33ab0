"""Calls some trigger services, all at once, and answers with their replies."""

import json
import time
from typing import Any

from std_srvs.srv import Trigger

from labhand.nodes.runtime.host import Host

DISCOVERY_PATIENCE, REPLY_PATIENCE = 5.0, 30.0


def run(host: Host) -> None:
    names = host.parameter("services", "", "The services to call, with spaces between them").split()
    clients = {name: host.node.create_client(Trigger, name) for name in names}
    calls: dict[str, Any] = {}
    began = time.monotonic()
    while time.monotonic() < began + REPLY_PATIENCE:
        for name, client in clients.items():
            if name not in calls and client.service_is_ready():
                calls[name] = client.call_async(Trigger.Request())
        found = len(calls) == len(names) or time.monotonic() > began + DISCOVERY_PATIENCE
        if found and all(call.done() for call in calls.values()):
            break
        time.sleep(0.005)
    replies = {name: call.result() for name, call in calls.items() if call.done()}
    host.answer({"replies": json.dumps({name: (reply.success, reply.message) for name, reply in replies.items()})})
