"""A stand-in for the Messages API that plays one scripted tool call per turn."""

import json
import threading
import uuid
from collections.abc import Iterator

from loopback import Json, Reply

USAGE = {
    "input_tokens": 100,
    "cache_creation_input_tokens": 200,
    "cache_read_input_tokens": 3000,
    "output_tokens": 20,
}
BILLED = {
    **USAGE,
    "cache_creation": {"ephemeral_5m_input_tokens": 200, "ephemeral_1h_input_tokens": 0},
}


class Model:
    """Plays `calls`, or a `subagents` script when its key is in the opening prompt."""

    def __init__(self, calls: list[Json], subagents: dict[str, list[Json]]) -> None:
        self.main = list(calls)
        self.subagents = {key: list(script) for key, script in subagents.items()}
        self.requests: list[Json] = []
        self.played: list[str] = []
        # Ids are unique across conversations, as the API's are.
        self.run = uuid.uuid4().hex[:8]
        self.lock = threading.Lock()

    def answer(self, path: str, request: Json) -> Reply | None:
        """Answer one HTTP request."""
        if path == "/v1/messages/count_tokens":
            return Reply(json.dumps({"input_tokens": len(json.dumps(request)) // 4}))
        if path != "/v1/messages":
            return None
        with self.lock:
            message = self._next_message(request)
        if not request.get("stream"):
            return Reply(json.dumps(message))
        events = (f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in _stream(message))
        return Reply("".join(events), "text/event-stream")

    def unplayed(self) -> int:
        """How many scripted calls the client never asked for."""
        return len(self.main) + sum(map(len, self.subagents.values()))

    def received(self, call_id: str) -> Json:
        """What the first request after a call carried: its result and anything sent along."""
        for request in self.requests:
            sent = [b for message in request["messages"] for b in _blocks(message["content"])]
            for index, block in enumerate(sent):
                if block.get("tool_use_id") == call_id:
                    along = [b for b in sent[index + 1 :] if b["type"] == "text"]
                    return {
                        "text": _text(block.get("content", "")),
                        "is_error": block.get("is_error", False),
                        "context": _text(along),
                    }
        raise LookupError(f"the client never returned the result of {call_id}")

    def _next_message(self, request: Json) -> Json:
        self.requests.append(request)
        number = len(self.requests)
        opening = _text(request["messages"][0]["content"])
        script = next((s for key, s in self.subagents.items() if key in opening), self.main)
        content: list[Json] = [{"type": "text", "text": "Done."}]
        if script and request.get("tools"):
            self.played.append(f"toolu_{self.run}{number:04}")
            use = {"type": "tool_use", "id": self.played[-1], **script.pop(0)}
            content = [{"type": "text", "text": "Next step."}, use]
        return {
            "id": f"msg_{self.run}{number:04}",
            "type": "message",
            "role": "assistant",
            "model": request["model"],
            "content": content,
            "usage": BILLED,
            "stop_sequence": None,
            "stop_reason": "tool_use" if content[-1]["type"] == "tool_use" else "end_turn",
        }


def _blocks(content: str | list[Json]) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _text(content: str | list[Json]) -> str:
    return "\n".join(block.get("text", f"[{block['type']}]") for block in _blocks(content))


def _stream(message: Json) -> Iterator[Json]:
    opening: Json = {"content": [], "stop_reason": None, "usage": {**BILLED, "output_tokens": 1}}
    yield {"type": "message_start", "message": {**message, **opening}}
    for index, block in enumerate(message["content"]):
        if block["type"] == "text":
            start, delta = {**block, "text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            start = {**block, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        yield {"type": "content_block_start", "index": index, "content_block": start}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    ending = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "usage": USAGE, "delta": ending}
    yield {"type": "message_stop"}
