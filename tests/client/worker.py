"""A stand-in for an OpenAI-compatible worker, which records what it is sent."""

import json
from pathlib import Path

from loopback import Json, Reply

# Each conversation has a network namespace of its own, so the port is always free.
PORT = 8399
ANSWER = "The scripted worker has read the files."
POLICY = f'worker scripted url="http://127.0.0.1:{PORT}/v1" model="scripted"\nroute scripted\n'


def answer(record: Path, path: str, request: Json) -> Reply | None:
    """Answer one HTTP request, and append it to `record` as a line of JSON."""
    with record.open("a") as file:
        file.write(json.dumps(request) + "\n")
    if path != "/v1/chat/completions":
        return None
    # A count far below the real one would read as a truncated prompt.
    usage = {"prompt_tokens": len(json.dumps(request["messages"])) // 3, "completion_tokens": 9}
    message = {"role": "assistant", "content": ANSWER}
    choice = {"index": 0, "message": message, "finish_reason": "stop"}
    return Reply(json.dumps({"model": request["model"], "choices": [choice], "usage": usage}))
