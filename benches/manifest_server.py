"""An MCP server over stdio that lists the tools in a JSON file, and answers any call at once."""

import json
import sys
from pathlib import Path


def main() -> None:
    """Serve until the input ends."""
    recorded = json.loads(Path(sys.argv[1]).read_text())
    hello = {"name": "recorded", "version": "1"}
    results = {
        "initialize": {
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": hello,
        },
        "tools/list": recorded,
        "tools/call": {"content": [{"type": "text", "text": "done"}]},
    }
    for line in sys.stdin:
        message = json.loads(line)
        if "id" in message:
            result = results.get(message["method"], {})
            print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}), flush=True)


if __name__ == "__main__":
    main()
