"""Runs exported plans in headless Chromium, from a server on 127.0.0.1."""

import base64
import functools
import http.server
import json
import os
import queue
import shutil
import signal
import subprocess
import tempfile
import threading
from pathlib import Path

import numpy as np

CHROMIUM = shutil.which("chromium")
FLAGS = [
    "--headless",
    "--no-sandbox",  # It cannot start as root or in most containers.
    "--enable-unsafe-webgpu",
    "--use-webgpu-adapter=swiftshader",
    "--log-level=3",
    "--disable-gpu-watchdog",
    "--disable-dev-shm-usage",
    # Nothing but our server is reached.
    "--no-first-run",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


class Handler(http.server.SimpleHTTPRequestHandler):
    def do_POST(self):
        self.server.posted.put(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_):
        pass


class Server(http.server.ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, root):
        super().__init__(("127.0.0.1", 0), functools.partial(Handler, directory=root))
        self.posted = queue.Queue()


def encode(array):
    dtype = np.dtype(np.uint8) if array.dtype == bool else array.dtype
    name = ("Big" if dtype.kind in "iu" and dtype.itemsize == 8 else "") + dtype.name.title()
    return [f"{name}Array", base64.b64encode(array.tobytes()).decode()]


def decode(kind, text):
    dtype = kind.removeprefix("Big").removesuffix("Array").lower()
    return np.frombuffer(base64.b64decode(text), dtype)


def visit(root, timeout):
    with Server(root) as server, tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/browser.html"
        # The tests' own Vulkan driver would hide Chromium's.
        environment = {name: value for name, value in os.environ.items() if name[:3] != "VK_"}
        environment |= {f"DBUS_{bus}_BUS_ADDRESS": "disabled:" for bus in ("SYSTEM", "SESSION")}
        command = [CHROMIUM, *FLAGS, f"--user-data-dir={profile}", url]
        with subprocess.Popen(command, env=environment, start_new_session=True) as browser:
            try:
                return server.posted.get(timeout=timeout)
            finally:
                os.killpg(browser.pid, signal.SIGKILL)
                server.shutdown()


def run_jobs(root, jobs, timeout=300):
    """Gives each job's results: for each run, its `outputs` and perhaps an `error`.

    A job has the `folder` of a plan under `root` and its `runs`, each a dict of arrays, which all
    start at once. Or it has a `module`, whose exports count as outputs.
    """
    shutil.copy(Path(__file__).with_suffix(".html"), root)
    (root / "jobs.json").write_text(json.dumps(list(jobs.values()), default=encode))
    results = visit(root, timeout)
    assert isinstance(results, list), results
    for run in (run for runs in results for run in runs):
        run["outputs"] = {name: decode(*array) for name, array in run["outputs"].items()}
    return dict(zip(jobs, results, strict=True))
