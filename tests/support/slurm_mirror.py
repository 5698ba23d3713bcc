"""A mirror of SchedMD's downloads on loopback."""

import hashlib
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread


class Mirror:
    def __init__(self):
        self.files, self.asked, self.cut_short = {"SHA256": b""}, [], set()
        self.url = ""

    def add(self, name, content):
        self.files[name] = content
        self.files["SHA256"] += f"{hashlib.sha256(content).hexdigest()}  {name}\n".encode()


@contextmanager
def slurm_mirror():
    mirror = Mirror()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            mirror.asked.append(name := self.path.removeprefix("/slurm/"))
            if name not in mirror.files:
                self.send_error(404)
                return
            self.send_response(200)
            self.send_header("Content-Length", str(len(content := mirror.files[name])))
            self.end_headers()
            self.wfile.write(content[: len(content) // 2] if name in mirror.cut_short else content)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        mirror.url = f"http://127.0.0.1:{server.server_port}/slurm/"
        try:
            yield mirror
        finally:
            server.shutdown()
