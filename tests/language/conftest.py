import http.server
import json
import re
import threading

import pytest


def completion(content, finish="stop", **more):
    message = {"role": "assistant", "content": content, **more}
    choice = {"index": 0, "message": message, "finish_reason": finish}
    return 200, {"id": "1", "object": "chat.completion", "created": 0, "model": "mock", "choices": [choice]}


def listed(prompt):
    return re.findall(r"\[.*?]", prompt.rpartition("Legal moves:")[2])


def first_move(prompt):
    return completion(f"I choose {listed(prompt)[0]}")


def last_move(prompt):
    return completion(listed(prompt)[-1])


class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with self.server.lock:
            self.server.asked += 1
            self.server.requests.append(request)
            status, answer = self.server.respond(request["messages"][-1]["content"])
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Retry-After-Ms", "1")
        self.end_headers()
        self.wfile.write(answer if isinstance(answer, bytes) else json.dumps(answer).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def mock(tmp_path, monkeypatch):
    """A chat server on loopback. Replace `respond` to give it a fault."""
    monkeypatch.chdir(tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.lock = threading.Lock()
        server.asked = 0
        server.requests = []
        server.respond = first_move
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
