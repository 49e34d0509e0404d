"""A loopback server with the layout of OSIE's repository."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path.rpartition("/")[2]
        self.server.asked.append(name)
        file = self.server.files.get(self.path)
        fault = self.server.faults.get(name)
        if isinstance(fault, list):
            fault = fault.pop(0) if fault else None
        if isinstance(fault, threading.Event):
            fault.wait(60)
        if file is None or isinstance(fault, int):
            return self.send_error(fault or 404)
        content = fault(file.read_bytes()) if callable(fault) else file.read_bytes()
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content[:1000] if fault == "cut" else content)

    def log_message(self, *_):
        pass


@contextmanager
def serving(osie, port=0):
    """`asked` lists the names requested, and `faults` spoils the answers, by name.

    A fault is a status, "cut", a function of the bytes, or an Event to wait for. A list of them
    is used up one a request.
    """
    with ThreadingHTTPServer(("127.0.0.1", port), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}/osie"
        server.files = {f"/osie/data/stimuli/{p.name}": p for p in (osie / "images").iterdir()}
        server.files["/osie/data/eye/fixations.mat"] = osie / "fixations.mat"
        server.asked, server.faults = [], {}
        server.handle_error = lambda *_: None  # A client may hang up.
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
