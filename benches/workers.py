"""Time our own share of a 2 MB `bulk_read`, against a loopback worker that answers at once."""

import argparse
import json
import sys
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path

from harness import Scratch, medians, print_table, scratch

INPUT_BYTES = 2_000_000
TARGET_MILLISECONDS = 100
ROUNDS = 20
ANSWER = "It starts at nowhere.py:1, with `no such text`."


class Worker(BaseHTTPRequestHandler):
    """Answers with a false citation and quotation, so that every file must be searched."""

    def do_POST(self) -> None:
        """Answer one chat completion."""
        sent = len(self.rfile.read(int(self.headers["content-length"])))
        choice = {"message": {"content": ANSWER}, "finish_reason": "stop"}
        usage = {"prompt_tokens": sent // 3, "completion_tokens": 12}
        body = json.dumps({"choices": [choice], "usage": usage}).encode()
        self.send_response(200)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object, **__: object) -> None:
        """Stay quiet."""


class Server(ThreadingHTTPServer):
    """Accepts every parallel request without a retransmission."""

    request_queue_size = 64


def lay_out(home: Scratch, source: Path) -> int:
    """Copy 2 MB of Python from `source`, as separate files and as one. Return how many."""
    texts: list[str] = []
    for path in sorted(source.rglob("*.py")):
        if sum(map(len, texts)) >= INPUT_BYTES:
            home.write("project/one.py", "".join(texts))
            return len(texts)
        texts.append(path.read_text(encoding="utf-8"))
        home.write(f"project/many/{len(texts)}.py", texts[-1])
    sys.exit(f"{source} has less than {INPUT_BYTES} bytes of Python")


def main() -> int:
    """Print the medians, and fail if one misses the target."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("source", type=Path, help="a folder of Python source")
    arguments = parser.parse_args()
    program, serial = arguments.program.resolve(), count()
    server = Server(("127.0.0.1", 0), Worker)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with scratch() as home:
        worker = f'worker w url="http://127.0.0.1:{server.server_port}/v1" model=m context=32000'
        home.write(".config/tokenpolicy/policies/main.kdl", f"{worker}\nroute w\n")
        files = lay_out(home, arguments.source)

        def case(path: str, *, cached: bool) -> Callable[[], float]:
            def run() -> float:
                question = "Where?" if cached else f"Where is number {next(serial)}?"
                timed = home.timed([program, "ask", question, path], home.home / "project", b"")
                if b"[not found in the files]" not in timed.output:
                    sys.exit(f"unexpected answer: {timed.output!r}")
                return timed.milliseconds

            return run

        cases = {
            f"A folder of {files} files": case("many", cached=False),
            "One file": case("one.py", cached=False),
            "The folder, cached": case("many", cached=True),
        }
        times = medians(cases, ROUNDS)
    rows = [[name, f"{time:.0f}", str(TARGET_MILLISECONDS)] for name, time in times.items()]
    print_table(["Input", "ms", "Target"], rows)
    return int(max(times.values()) > TARGET_MILLISECONDS)


if __name__ == "__main__":
    sys.exit(main())
