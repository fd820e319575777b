"""A client without a browser, which loads a page and exchanges widget messages with its kernel."""

import json
import re
import time
import uuid

import requests
from jupyter_server.services.kernels.connection.base import (
    deserialize_msg_from_ws_v1,
    serialize_msg_to_ws_v1,
)
from websockets.sync.client import connect


class KernelClient:
    def __init__(self, server):
        self.server, self.http = server, requests.Session()
        self.http.trust_env = False
        self.socket = self.kernel = None

    def request_page(self, query="", path="/"):
        """Request the page's HTML, which starts a kernel."""
        response = self.http.get(self.server.build_url(query, path), timeout=120)
        if match := re.search(r'"kernelId": "([\w-]+)"', response.text):
            self.kernel = match[1]
        return response

    def connect(self, kernel=None):
        address = f"{self.server.origin.replace('http', 'ws')}/api/kernels/{kernel or self.kernel}"
        self.socket = connect(
            f"{address}/channels?session_id={uuid.uuid4()}",
            subprotocols=["v1.kernel.websocket.jupyter.org"],
            additional_headers={
                "Cookie": "; ".join(f"{cookie.name}={cookie.value}" for cookie in self.http.cookies)
            },
            max_size=None,
            max_queue=None,
            open_timeout=60,
            compression=None,
            proxy=None,
        ).__enter__()  # `close` closes it

    def open_page(self, query=""):
        """Load the page, connect to its kernel, and return the first scene."""
        self.request_page(query).raise_for_status()
        self.connect()
        self.request_widgets()
        self.player = self.find_widget(lambda state: "cursor" in state)
        self.request_scene(self.player)
        return self.wait_for_scene()

    def request_widgets(self):
        """Fetch the state of every widget into `widgets`."""
        control_id = str(uuid.uuid4())
        open_message = {"comm_id": control_id, "target_name": "jupyter.widget.control", "data": {}}
        self.send("comm_open", open_message, {"version": "1.0.0"})
        self.send_comm_message(control_id, {"method": "request_states"})
        self.widgets = self.wait_for(lambda data: data.get("method") == "update_states")["states"]

    def request_scene(self, player):
        self.send_comm_message(player, {"method": "custom", "content": {"type": "hello"}})
        self.version = 0

    def find_players(self, html):
        """Return whether each player of the page `html` is visible, by id in document order."""

        def walk_widgets(model_id, is_visible):
            state = self.widgets[model_id]["state"]
            is_visible = is_visible and "dt-hidden" not in state.get("_dom_classes", ())
            if "cursor" in state:
                yield model_id, is_visible
            for child in state.get("children", ()):
                yield from walk_widgets(child.removeprefix("IPY_MODEL_"), is_visible)

        root_ids = dict.fromkeys(re.findall(r'"model_id": "(\w+)"', html))
        return dict(entry for model_id in root_ids for entry in walk_widgets(model_id, True))

    def find_widget(self, predicate):
        return next(key for key, model in self.widgets.items() if predicate(model["state"]))

    def move_slider(self, symbol, value, **other_state):
        slider = self.find_widget(
            lambda state: state.get("description") == symbol and "min" in state
        )
        self.send_comm_message(
            slider, {"method": "update", "state": {"value": value, **other_state}}
        )

    def wait_for_scene(self, containing=""):
        """Return the next scene that contains `containing`, as JSON text."""

        def is_expected_scene(data):
            content = data.get("content", {})
            return content.get("version", 0) > self.version and containing in json.dumps(content)

        content = self.wait_for(is_expected_scene)["content"]
        self.version = content["version"]
        return json.dumps(content["scene"], ensure_ascii=False)

    def send_comm_message(self, comm_id, data):
        self.send("comm_msg", {"comm_id": comm_id, "data": data})

    def send(self, message_type, content, metadata=None):
        header = {
            "msg_id": str(uuid.uuid4()),
            "msg_type": message_type,
            "session": "light",
            "version": "5.3",
        }
        message = {
            "header": header,
            "parent_header": {},
            "metadata": metadata or {},
            "content": content,
        }
        self.socket.send(
            serialize_msg_to_ws_v1(message, "shell", lambda part: json.dumps(part).encode())
        )

    def wait_for(self, predicate, timeout=120):
        deadline = time.monotonic() + timeout
        while True:
            _, parts = deserialize_msg_from_ws_v1(self.socket.recv(deadline - time.monotonic()))
            data = json.loads(parts[3]).get("data", {})
            if predicate(data):
                return data

    def open_tab(self):
        tab = KernelClient(self.server)
        tab.http = self.http
        return tab

    def has_kernel(self):
        return self.http.get(f"{self.server.origin}/api/kernels/{self.kernel}", timeout=60).ok

    def close(self):
        """Close the session, as a closing tab does."""
        if self.socket:
            self.socket.close()
        form = {"_xsrf": self.http.cookies.get("_xsrf")}
        return self.http.post(
            f"{self.server.origin}/voila/api/shutdown/{self.kernel}", form, timeout=60
        )
