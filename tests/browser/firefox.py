"""Drives a stock Firefox by Marionette, its own remote protocol.

Playwright needs its own build of Firefox, and Selenium a driver that Debian does not package.
"""

import json
import socket
import subprocess
from contextlib import contextmanager, suppress

from tests.servers import free_port, wait_until

# Without these, Firefox calls its makers' servers.
OFFLINE = {
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,
    "network.proxy.type": 0,
}


@contextmanager
def launch(program, profile):
    port = free_port()
    preferences = OFFLINE | {"marionette.port": port}
    lines = (f"user_pref({json.dumps(k)}, {json.dumps(v)});\n" for k, v in preferences.items())
    profile.mkdir()
    (profile / "user.js").write_text("".join(lines))

    def connect():
        assert process.poll() is None, "Firefox has exited"
        with suppress(ConnectionError):
            return socket.create_connection(("127.0.0.1", port), timeout=120)

    command = [program, "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(command) as process:
        try:
            with wait_until(connect) as connection, connection.makefile("rwb") as stream:
                yield Firefox(stream)
        finally:
            process.terminate()


class Firefox:
    """Elements are named by XPath. Each action waits for all that it starts on the page."""

    def __init__(self, stream):
        self._stream = stream
        self._receive()  # A greeting.
        self._call("NewSession")

    def visit(self, url):
        self._call("Navigate", url=url)
        self._settle()

    def click(self, path):
        self._call("ElementClick", id=self._find(path))
        self._settle()

    def press(self, button):
        self.click(f"//button[.='{button}'][not(ancestor::*[@hidden])]")

    def fill(self, path, text):
        """Types into a field, or gives a file's field a path."""
        self._call("ElementClear", id=self._find(path))
        self._call("ElementSendKeys", id=self._find(path), text=str(text))
        self._settle()

    def text(self, path):
        return self._call("GetElementText", id=self._find(path))

    def evaluate(self, expression):
        return self._call("ExecuteScript", script=f"return {expression}")

    def _settle(self):
        wait_until(lambda: self.evaluate("!document.querySelector('[aria-busy=true]')"))

    def _find(self, path):
        [reference] = self._call("FindElement", using="xpath", value=path).values()
        return reference

    def _call(self, command, **parameters):
        message = json.dumps([0, 0, f"WebDriver:{command}", parameters]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        assert error is None, f"{command} {parameters}: {error['message']}"
        return result.get("value")

    def _receive(self):
        """A message is its length, a colon, and JSON."""
        length = b""
        while (digit := self._stream.read(1)).isdigit():
            length += digit
        return json.loads(self._stream.read(int(length)))
