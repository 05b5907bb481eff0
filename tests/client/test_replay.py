"""Whether replaying a real run made without us predicts the same run made with us."""

import json

from loopback import Json
from rig import PROGRAM, SYSTEM_PATH, ClientTest, Conversation, bash
from test_reads import long_module

CARGO = r"""#!/bin/sh
printf '\nrunning 300 tests\n'
seq -f 'test orders::case_%g ... ok' 299
if [ "$2" = --all ]; then
    printf 'test orders::refund ... FAILED\n\ntest result: FAILED. 299 passed; 1 failed\n'
    exit 101
fi
printf 'test orders::refund ... ok\n\ntest result: ok. 300 passed; 0 failed\n'
"""


def received(conversation: Conversation) -> float:
    """The tokens in the results that reached the model, and in our notes beside them."""
    notes = (
        result.context[result.context.find("[tokenpolicy") : result.context.rfind("]") + 1]
        for result in conversation.results
        if "[tokenpolicy" in result.context
    )
    return sum(map(len, [*notes, *(result.text for result in conversation.results)])) / 3.6


class Replay(ClientTest):
    def replay(self) -> Json:
        report: Json = json.loads(self.execute(str(PROGRAM), "replay", "--json"))
        return report

    def test_a_run_without_us_predicts_the_run_with_us(self) -> None:
        self.write(self.home / "bin/cargo", CARGO).chmod(0o755)
        self.env["PATH"] = f"{self.home / 'bin'}:{SYSTEM_PATH}"
        self.user_settings(permissions={"allow": ["Bash(cargo test:*)"]})
        self.write("steps.py", long_module("step"))
        self.write("stages.py", long_module("stage"))
        self.write("notes.txt", "".join(f"note number {n}\n" for n in range(150)))
        calls = [
            self.read("steps.py"),
            self.read("steps.py", offset=631, limit=20),
            bash("cat stages.py"),
            bash("cargo test"),
            bash("cargo test --all"),
            bash("cat notes.txt"),
            bash("cat notes.txt"),
        ]
        without = received(self.converse(*calls))
        report = self.replay()
        self.init()
        with_us = received(self.converse(*calls))
        self.assertLess(with_us, without / 3)
        self.assertAlmostEqual(report["tool_result_tokens"], without, delta=without / 50)
        self.assertAlmostEqual(report["predicted_tool_result_tokens"], with_us, delta=with_us / 10)
