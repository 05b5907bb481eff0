"""In the real client, notes and hand-overs reach the model when they should."""

import json

from rig import PROGRAM, ClientTest, bash, call


class Memory(ClientTest):
    def test_a_guardrail_from_one_conversation_reaches_the_next(self) -> None:
        self.init()
        note = {"text": "Never rewrite a released migration.", "type": "guardrail"}
        relay = "mcp__tokenpolicy__call_tool"
        first = self.converse(
            call(relay, name="memory_save", arguments=note), options=("--allowedTools", relay)
        )
        self.assertIn("Saved note", first.results[0].text)
        second = self.converse()
        self.assertIn(f"old] {note['text']}", json.dumps(second.requests[-1]))

    def test_a_tied_note_arrives_on_the_first_read_only(self) -> None:
        self.init()
        self.write("pay.py", "rate = 1\n")
        note = {"text": "Amounts are in cents.", "paths": ["pay.py"]}
        self.execute(str(PROGRAM), "call", "memory_save", json.dumps(note))
        read = self.read("pay.py")
        conversation = self.converse(read, read)
        first = conversation.results[0]
        self.assertIn("in cents", first.text + first.context)
        self.assertNotIn("in cents", json.dumps(conversation.requests[0]))
        self.assertEqual(json.dumps(conversation.requests[-1]).count("in cents"), 1)

    def after(self, command: str) -> str:
        """Work, send `command`, and give the first request that follows it."""
        self.init()
        write = call("Write", file_path=str(self.project / "made.py"), content="x = 1\n")
        self.env["CLAUDE_CODE_ENABLE_TODO_TOOLS"] = "1"
        self.converse(
            call("TaskCreate", subject="Parse", description="First."),
            call("TaskCreate", subject="Document", description="Second."),
            call("TaskUpdate", taskId="1", status="completed"),
            write,
            bash("ls missing"),
            options=("--allowedTools", "Write,TaskCreate,TaskUpdate"),
        )
        self.converse(prompt=command, options=("--continue",))
        return json.dumps(self.converse(options=("--continue",)).requests[-1])

    def assert_handed_over(self, request: str) -> None:
        self.assertIn("First prompt: Begin.", request)
        self.assertIn("Last failing command: ls missing", request)
        self.assertIn("Open to-dos: Document", request)
        self.assertIn("Files edited: made.py", request)

    def test_the_hand_over_arrives_after_compact(self) -> None:
        self.assert_handed_over(self.after("/compact"))

    def test_the_hand_over_arrives_after_clear(self) -> None:
        self.assert_handed_over(self.after("/clear"))
