#!/usr/bin/env python3
"""A client of the daemon's API: runs one prompt, streams the answer, and asks on the terminal.

Usage: client.py PROMPT
"""

import itertools
import json
import os
import subprocess
import sys
from collections import deque
from typing import Any


class Daemon:
    """JSON-RPC through `agent proxy`, which finds the daemon or starts it."""

    def __init__(self) -> None:
        proxy = subprocess.Popen(["agent", "proxy"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert proxy.stdin and proxy.stdout
        self.requests, self.messages = proxy.stdin, proxy.stdout
        self.ids = itertools.count(1)
        self.events: deque[Any] = deque()

    def call(self, method: str, **params: object) -> Any:
        request = {"jsonrpc": "2.0", "id": next(self.ids), "method": method, "params": params}
        self.requests.write(json.dumps(request).encode() + b"\n")
        self.requests.flush()
        while "id" not in (message := self.receive()):
            self.events.append(message["params"]["result"])
        if "error" in message:
            sys.exit(message["error"]["message"])
        return message["result"]

    def next_event(self) -> Any:
        return self.events.popleft() if self.events else self.receive()["params"]["result"]

    def receive(self) -> Any:
        return json.loads(self.messages.readline() or sys.exit("the daemon has gone"))


def main(prompt: str) -> None:
    daemon = Daemon()
    session = daemon.call("session.create", cwd=os.getcwd())["session_id"]
    daemon.call("session.subscribe", session_id=session)
    daemon.call("session.prompt", session_id=session, text=prompt, env=dict(os.environ))
    while (event := daemon.next_event())["type"] != "run_finished":
        if event["type"] == "text_delta":
            print(event["text"], end="", file=sys.stderr, flush=True)
        elif event["type"] == "approval_requested":
            print(f"\nAllow {event['tool']} {json.dumps(event['input'])}? [y/N]", file=sys.stderr)
            decision = "allow" if sys.stdin.readline().strip() == "y" else "deny"
            question = event["approval_id"]
            daemon.call("approval.answer", session_id=session, approval_id=question, decision=decision)
    if event["status"] != "done":
        sys.exit(event["error"])
    print(event["result"])


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) == 2 else sys.exit("usage: client.py PROMPT"))
