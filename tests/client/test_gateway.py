"""Real calls to published MCP servers, through the command line and through the real client."""

import json
import os
import subprocess
import sys

from loopback import Json
from rig import CACHE, PROGRAM, ClientTest, call

SERVERS = CACHE / "servers"
NODE = SERVERS / "node_modules/.bin"
GIT = SERVERS / "venv/bin/mcp-server-git"
# Starts the everything server on this namespace's loopback, then runs its arguments.
WITH_HTTP = [
    "bash",
    "-c",
    'PORT=3001 "$0" streamableHttp >&2 & for _ in $(seq 600); do'
    ' (: </dev/tcp/127.0.0.1/3001) 2>/dev/null && exec "$@"; sleep 0.1; done; exit 1',
    str(NODE / "mcp-server-everything"),
]


def setUpModule() -> None:
    if not (NODE / "mcp-server-everything").exists():
        names = ("filesystem", "everything")
        packages = [f"@modelcontextprotocol/server-{name}@2026.8.31" for name in names]
        options = ["--prefix", str(SERVERS), "--ignore-scripts", "--no-audit", "--no-fund"]
        subprocess.run(["npm", "install", *options, *packages], check=True)
    if not GIT.exists():
        subprocess.run([sys.executable, "-m", "venv", SERVERS / "venv"], check=True)
        install = [SERVERS / "venv/bin/pip", "install", "--quiet", "mcp-server-git==2026.10.19"]
        subprocess.run(install, check=True)


class Gateway(ClientTest):
    def setUp(self) -> None:
        super().setUp()
        self.notes = str(self.write("notes.txt", "from the disk\n"))
        for words in (
            ["files", "--", str(NODE / "mcp-server-filesystem"), "."],
            ["git", "--", str(GIT)],
            ["demo", "--", str(NODE / "mcp-server-everything")],
            ["web", "--url", "http://127.0.0.1:3001/mcp"],
        ):
            self.execute(str(PROGRAM), "mcp", "add", *words)
        self.calls = [
            ("files", "read_text_file", {"path": self.notes}, "from the disk"),
            ("git", "git_status", {"repo_path": str(self.project)}, "notes.txt"),
            ("demo", "get-sum", {"a": 20, "b": 22}, "42"),
            ("web", "echo", {"message": "over http"}, "over http"),
        ]

    def test_from_the_command_line(self) -> None:
        as_root = ["--map-root-user"] if os.geteuid() else []
        isolated = ["unshare", "--net", "--pid", "--fork", *as_root]
        loopback = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
        for server, tool, arguments, expected in self.calls:
            http = WITH_HTTP if server == "web" else []
            command = [str(PROGRAM), "mcp", "call", server, tool, json.dumps(arguments)]
            self.assertEqual(self.execute(*isolated, *loopback, *http, *command).count(expected), 1)

    def test_from_the_client(self) -> None:
        allow, deny = ["mcp__tokenpolicy__call_tool"], ["mcp__files__write_file"]
        self.user_settings(permissions={"allow": allow, "deny": deny})
        self.init()

        def relay(server: str, tool: str, arguments: object) -> Json:
            name = f"mcp__{server}__{tool}"
            return call("mcp__tokenpolicy__call_tool", name=name, arguments=arguments)

        found, image, denied, *results = self.converse(
            call("mcp__tokenpolicy__find_tools", query="status of the working tree"),
            relay("demo", "get-tiny-image", {}),
            relay("files", "write_file", {"path": self.notes, "content": "gone"}),
            *(relay(*it[:3]) for it in self.calls),
            launcher=WITH_HTTP,
        ).results
        self.assertTrue(found.text.startswith("mcp__git__git_status"), found.text)
        self.assertIn("[image]", image.text)
        self.assertTrue(denied.is_error)
        for result, (*_, expected) in zip(results, self.calls, strict=True):
            self.assertFalse(result.is_error, result.text)
            self.assertIn(expected, result.text)
