"""In the real client, a tier's directive reaches the model and a subagent's model changes."""

import json

from rig import PROGRAM, ClientTest, Conversation, bash, call

DIRECTIVE = "Usage tier warm: Keep answers short."


class Tiers(ClientTest):
    def explore_at(self, percent: int) -> Conversation:
        """Report this usage, then have the model start an explorer."""
        self.init()
        status = {"rate_limits": {"five_hour": {"used_percentage": percent}}}
        self.execute(str(PROGRAM), "statusline", stdin=json.dumps(status))
        task = call(
            "Agent",
            description="Look",
            prompt="List it.",
            subagent_type="Explore",
            run_in_background=False,
        )
        script = [bash("ls")] if percent < 95 else []
        return self.converse(task, subagents={"List it.": script})

    def explorer_models(self, conversation: Conversation) -> set[str]:
        """The models that the subagent's requests asked for."""
        requests = conversation.requests
        return {it["model"] for it in requests if "List it." in json.dumps(it["messages"][0])}

    def test_below_warm_nothing_changes(self) -> None:
        conversation = self.explore_at(59)
        self.assertNotIn(DIRECTIVE, json.dumps(conversation.requests))
        (model,) = self.explorer_models(conversation)
        self.assertNotIn("haiku", model)

    def test_warm_directs_the_model_and_shrinks_the_explorer(self) -> None:
        conversation = self.explore_at(60)
        self.assertIn(DIRECTIVE, json.dumps(conversation.requests))
        (model,) = self.explorer_models(conversation)
        self.assertIn("haiku", model)

    def test_critical_starts_no_subagent_unasked(self) -> None:
        conversation = self.explore_at(95)
        self.assertIn("subagents-need-approval", conversation.results[0].text)
        self.assertEqual(self.explorer_models(conversation), set())
