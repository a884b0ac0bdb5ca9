"""A scripted stand-in for the Messages API, run as `mock_api.py FOLDER`. It prints its port, then serves.

FOLDER/script.json holds the answers still to give, each a list of content blocks. Every request that offers tools
takes the next one, and is appended to FOLDER/requests.jsonl. Side calls, such as titles, get a fixed answer.
"""

import json
import sys
import threading
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

FOLDER = Path(sys.argv[1])
USAGE = {"input_tokens": 10, "cache_creation_input_tokens": 100, "cache_read_input_tokens": 1000, "output_tokens": 20}
DEFAULT_ANSWER = [{"type": "text", "text": "Noted."}]
RESET = int(time.time()) + 3600
LIMITS = {
    "status": "allowed",
    "5h-utilization": 0.42,
    "5h-reset": RESET,
    "7d-utilization": 0.17,
    "7d-reset": RESET + 86400,
}
LOCK = threading.Lock()


def new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:24]}"


def next_answer(request):
    if not request.get("tools"):
        return DEFAULT_ANSWER
    with LOCK:
        with open(FOLDER / "requests.jsonl", "a") as log:
            log.write(json.dumps(request) + "\n")
        script = json.loads((FOLDER / "script.json").read_text())
        (FOLDER / "script.json").write_text(json.dumps(script[1:]))
    return script[0] if script else DEFAULT_ANSWER


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def begin(self, status, content_type):
        self.send_response(status)
        self.send_header("content-type", content_type)
        self.send_header("request-id", new_id("req"))
        if self.headers.get("authorization"):  # a subscription's token, where others send x-api-key
            for name, value in LIMITS.items():
                self.send_header(f"anthropic-ratelimit-unified-{name}", str(value))
        self.end_headers()

    def event(self, kind, **fields):
        self.wfile.write(f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n".encode())

    def do_GET(self):
        self.begin(404, "application/json")

    do_HEAD = do_GET

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if "count_tokens" in self.path:
            self.begin(200, "application/json")
            self.wfile.write(json.dumps({"input_tokens": len(json.dumps(request)) // 4}).encode())
        elif self.path.startswith("/v1/messages"):
            self.stream(request["model"], next_answer(request))
        else:
            self.begin(404, "application/json")

    def stream(self, model, blocks):
        self.begin(200, "text/event-stream")
        message = {"id": new_id("msg"), "type": "message", "role": "assistant", "model": model, "content": []}
        self.event("message_start", message={**message, "stop_reason": None, "usage": USAGE})
        for index, block in enumerate(blocks):
            if block["type"] == "text":
                start, delta = {**block, "text": ""}, {"type": "text_delta", "text": block["text"]}
            else:
                start = {**block, "id": new_id("toolu"), "input": {}}
                delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
            self.event("content_block_start", index=index, content_block=start)
            self.event("content_block_delta", index=index, delta=delta)
            self.event("content_block_stop", index=index)
        stop_reason = "tool_use" if any(block["type"] == "tool_use" for block in blocks) else "end_turn"
        self.event("message_delta", delta={"stop_reason": stop_reason, "stop_sequence": None}, usage=USAGE)
        self.event("message_stop")


server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
print(server.server_port, flush=True)
server.serve_forever()
