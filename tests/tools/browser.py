"""Headless Chromium, driven through its DevTools protocol on a pair of pipes."""

import fcntl
import json
import os
import select
import shutil
import subprocess
from pathlib import Path
from typing import Any

from program import TIMEOUT

CHROMIUM = shutil.which(os.environ.get("CHROMIUM", "chromium"))
FLAGS = [
    "--headless",
    "--remote-debugging-pipe",
    "--window-size=1280,1000",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--no-first-run",
    "--log-level=3",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    *(["--no-sandbox"] if os.geteuid() == 0 else []),  # As root it starts in no other way.
]
CTRL, SHIFT = 2, 8
NO_DESKTOP_BUS = {f"DBUS_{bus}_BUS_ADDRESS": "disabled:" for bus in ("SYSTEM", "SESSION")}


class Browser:
    """One tab. `events` holds what it has reported since it last opened a page."""

    def __init__(self, profile: Path) -> None:
        assert CHROMIUM
        their_input, self.commands = os.pipe()
        self.replies, their_output = os.pipe()

        def connect() -> None:
            ends = [
                fcntl.fcntl(end, fcntl.F_DUPFD_CLOEXEC, 5) for end in (their_input, their_output)
            ]
            os.dup2(ends[0], 3)
            os.dup2(ends[1], 4)

        self.process = subprocess.Popen(
            [CHROMIUM, *FLAGS, f"--user-data-dir={profile}", "about:blank"],
            env={**os.environ, **NO_DESKTOP_BUS},
            preexec_fn=connect,
            close_fds=False,
        )
        os.close(their_input)
        os.close(their_output)
        self.unread = b""
        self.sent = 0
        self.session: dict[str, str] = {}
        self.events: list[dict[str, Any]] = []
        tab = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **tab)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")

    def close(self) -> None:
        os.close(self.commands)  # At which it exits.
        self.process.wait(TIMEOUT)
        os.close(self.replies)

    def receive(self) -> Any:
        while b"\0" not in self.unread:
            ready = select.select([self.replies], [], [], TIMEOUT)[0]
            data = os.read(self.replies, 1 << 20) if ready else b""
            if not data:
                raise RuntimeError("Chromium does not answer")
            self.unread += data
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method: str, **params: Any) -> Any:
        self.sent += 1
        request = {"id": self.sent, "method": method, "params": params, **self.session}
        os.write(self.commands, json.dumps(request).encode() + b"\0")
        while (reply := self.receive()).get("id") != self.sent:
            pass
        if "error" in reply or "exceptionDetails" in reply["result"]:
            raise RuntimeError(f"{method}: {reply}")
        return reply["result"]

    def reported(self, method: str) -> list[Any]:
        return [event["params"] for event in self.events if event["method"] == method]

    def open(self, page: Path) -> None:
        self.events.clear()
        self.call("Page.navigate", url=page.as_uri())
        while not self.reported("Page.loadEventFired"):
            self.receive()

    def value(self, script: str) -> Any:
        """The value of `script`, once the page has drawn all that it was asked to."""
        drawn = f"new Promise(requestAnimationFrame).then(() => {script})"
        reply = self.call(
            "Runtime.evaluate", expression=drawn, awaitPromise=True, returnByValue=True
        )
        return reply["result"].get("value")

    def mouse(self, kind: str, x: float, y: float, **details: Any) -> None:
        self.call("Input.dispatchMouseEvent", type=f"mouse{kind}", x=x, y=y, **details)

    def click(self, x: float, y: float, count: int = 1) -> None:
        self.mouse("Pressed", x, y, button="left", clickCount=count)
        self.mouse("Released", x, y, button="left", clickCount=count)

    def drag(self, x: float, y: float, to_x: float) -> None:
        self.mouse("Pressed", x, y, button="left", clickCount=1)
        self.mouse("Moved", to_x, y, button="left")
        self.mouse("Released", to_x, y, button="left", clickCount=1)

    def press(self, key: str, modifiers: int = 0) -> None:
        code = {"windowsVirtualKeyCode": 9} if key == "Tab" else {}  # Or the focus does not move.
        self.call("Input.dispatchKeyEvent", type="keyDown", key=key, modifiers=modifiers, **code)

    def resize(self, width: int, height: int) -> None:
        size = {"width": width, "height": height}
        self.call("Emulation.setDeviceMetricsOverride", deviceScaleFactor=1, mobile=False, **size)
