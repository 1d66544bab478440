"""Drives headless Chromium over its debugging pipe, with real pointer and key events."""

import base64
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

PROGRAM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")


class Browser:
    """One tab. `problems` gathers the page's exceptions and every request that leaves the disk."""

    def __init__(self) -> None:
        assert PROGRAM
        self.profile = tempfile.mkdtemp(prefix="heddle-browser-")
        # The pipe is descriptors 3 and 4. Chromium's sandbox does not start as root, as in a container.
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", PROGRAM, "--headless",
             "--remote-debugging-pipe", "--disable-gpu", "--disable-background-networking",
             "--disable-component-update", "--disable-dev-shm-usage", "--no-first-run",
             "--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server",
             f"--user-data-dir={self.profile}", *(["--no-sandbox"] if os.geteuid() == 0 else [])],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self.unread = b""
        self.calls = 0
        self.session: dict[str, str] = {}
        self.problems: list[str] = []
        self.loaded = False
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Network"):
            self.call(f"{domain}.enable")
        self.call("Emulation.setDeviceMetricsOverride", width=1440, height=1000, deviceScaleFactor=1, mobile=False)

    def close(self) -> None:
        assert self.process.stdin and self.process.stdout
        self.process.stdin.close()
        self.process.wait()
        self.process.stdout.close()
        shutil.rmtree(self.profile, ignore_errors=True)

    def receive(self) -> Any:
        assert self.process.stdout
        while b"\0" not in self.unread:
            more = self.process.stdout.read(1 << 20)
            if not more:
                raise RuntimeError("Chromium ended")
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        event, details = message.get("method"), message.get("params")
        self.loaded |= event == "Page.loadEventFired"
        if event == "Runtime.exceptionThrown":
            self.problems.append(json.dumps(details))
        if event == "Network.requestWillBeSent" and not details["request"]["url"].startswith(("file:", "blob:")):
            self.problems.append(details["request"]["url"])
        return message

    def call(self, method: str, **params: Any) -> Any:
        assert self.process.stdin
        self.calls += 1
        request = {"id": self.calls, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        while (message := self.receive()).get("id") != self.calls:
            pass
        if "error" in message:
            raise RuntimeError(f"{method}: {message['error']}")
        return message["result"]

    def value(self, script: str) -> Any:
        reply = self.call("Runtime.evaluate", expression=script, awaitPromise=True, returnByValue=True)
        if "exceptionDetails" in reply:
            raise RuntimeError(reply["result"].get("description"))
        return reply["result"].get("value")

    def open(self, path: Path) -> None:
        """Returns once the chart is drawn. Scripts can then use `page`."""
        self.loaded = False
        self.call("Page.navigate", url=path.resolve().as_uri())
        while not self.loaded:
            self.receive()
        self.value("loading.then(loaded => { window.page = loaded; })")
        self.settle()

    def settle(self) -> None:
        self.value("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")

    def mouse(self, action: str, place: tuple[float, float], **more: Any) -> None:
        self.call("Input.dispatchMouseEvent", type=action, x=place[0], y=place[1], **more)
        self.settle()

    def drag(self, start: tuple[float, float], end: tuple[float, float], modifiers: int = 0) -> None:
        self.mouse("mousePressed", start, button="left", clickCount=1, modifiers=modifiers)
        self.mouse("mouseMoved", end, button="left", modifiers=modifiers)
        self.mouse("mouseReleased", end, button="left", clickCount=1, modifiers=modifiers)

    def click(self, place: tuple[float, float]) -> None:
        self.drag(place, place)

    def wheel(self, place: tuple[float, float], amount: float) -> None:
        self.mouse("mouseWheel", place, deltaX=0, deltaY=amount)

    def press(self, key: str) -> None:
        self.call("Input.dispatchKeyEvent", type="keyDown", key=key)
        self.settle()

    def middle_of(self, element_id: str) -> tuple[float, float]:
        box = self.value(f"byId('{element_id}').getBoundingClientRect().toJSON()")
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def place(self, line: str, seconds: float) -> tuple[float, float]:
        """Where a time lies on the chart's line of that name."""
        x, y = self.value(f"""{{
            const {{chart}} = page, box = byId('chart').getBoundingClientRect();
            const line = chart.lines.find(line => line.name === {json.dumps(line)});
            [box.x + chart.xOf({seconds} * 1e9), box.y + chart.yOf(line) + line.height / 2] }}""")
        return x, y

    def screenshot(self, path: Path) -> None:
        picture = self.call("Page.captureScreenshot", captureBeyondViewport=True)
        path.write_bytes(base64.b64decode(picture["data"]))
