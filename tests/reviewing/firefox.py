"""Drive the system's Firefox over WebDriver BiDi. Playwright needs a build of its own."""

import json
import subprocess
from contextlib import contextmanager
from itertools import count

from websockets.sync.client import connect

ENTER = "\ue007"

_OFFLINE = 'user_pref("network.dns.disabled", true);\nuser_pref("network.proxy.type", 0);\n'
_WAIT = """new Promise((resolve) => {
  const look = () => (%s) ? resolve() : setTimeout(look, 20);
  look();
})"""


class FirefoxTab:
    def __init__(self, socket):
        self._socket, self._numbers = socket, count(1)
        self._call("session.new", capabilities={})
        self._context = self._call("browsingContext.getTree")["contexts"][0]["context"]

    def visit(self, url):
        self._call("browsingContext.navigate", context=self._context, url=url, wait="complete")
        self.press("")

    def press(self, keys):
        """Type without a pause, and then wait until the page has done all that the keys ask."""
        strokes = [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")]
        keyboard = {"type": "key", "id": "keyboard", "actions": strokes}
        self._call("input.performActions", context=self._context, actions=[keyboard])
        self._evaluate(_WAIT % 'document.body.getAttribute("aria-busy") === "false"')

    def text(self, selector):
        return self._evaluate(f"document.querySelector({json.dumps(selector)}).innerText")

    def _evaluate(self, expression):
        target = {"context": self._context}
        done = self._call(
            "script.evaluate", expression=expression, target=target, awaitPromise=True
        )
        assert done["type"] == "success", done
        return done["result"].get("value")

    def _call(self, method, **params):
        self._socket.send(
            json.dumps({"id": next(self._numbers), "method": method, "params": params})
        )
        answer = json.loads(self._socket.recv(timeout=60))
        assert answer["type"] == "success", answer
        return answer["result"]


@contextmanager
def open_firefox(program, profile):
    """Start Firefox with a new profile, in which it reaches for nothing but loopback."""
    profile.mkdir()
    (profile / "user.js").write_text(_OFFLINE)
    command = [program, "--headless", "--profile", profile, "--remote-debugging-port=0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next(line for line in process.stderr if "BiDi listening" in line).split()[-1]
            with connect(f"{address}/session", proxy=None) as socket:
                yield FirefoxTab(socket)
        finally:
            process.terminate()
