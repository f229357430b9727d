"""Stand in for the model's API on this computer, so that the real Claude Code writes real logs."""

import json
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread
from uuid import uuid4

USAGE = {"input_tokens": 10, "cache_creation_input_tokens": 200, "cache_read_input_tokens": 3000}


@contextmanager
def model_that_calls(calls):
    """Yield a server's address. Each reply makes the next of the calls, while any is left."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["content-length"])))
            self.send_response(200)
            self.send_header("content-type", "text/event-stream")
            self.end_headers()
            for kind, fields in _events(request["model"], calls.pop(0) if calls else None):
                data = json.dumps({"type": kind, **fields})
                self.wfile.write(f"event: {kind}\ndata: {data}\n\n".encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def _events(model, call):
    message = {"id": f"msg_{uuid4().hex}", "role": "assistant", "model": model, "content": []}
    yield "message_start", {"message": message | {"usage": USAGE | {"output_tokens": 1}}}
    blocks = [({"type": "text", "text": ""}, {"type": "text_delta", "text": "Fine."})]
    if call:
        use = {"type": "tool_use", "id": f"toolu_{uuid4().hex}", "name": call[0], "input": {}}
        blocks.append((use, {"type": "input_json_delta", "partial_json": json.dumps(call[1])}))
    for index, (block, delta) in enumerate(blocks):
        yield "content_block_start", {"index": index, "content_block": block}
        yield "content_block_delta", {"index": index, "delta": delta}
        yield "content_block_stop", {"index": index}
    ending = {"stop_reason": "tool_use" if call else "end_turn"}
    yield "message_delta", {"delta": ending, "usage": {"output_tokens": 40}}
    yield "message_stop", {}
