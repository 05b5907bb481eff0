//! Claude Code's hook protocol. This translates, and decides nothing.
//!
//! Fields are picked out one by one, so that a new or oddly typed one never costs a refusal.

mod results;

use serde_json::{Map, Value};

use super::{Event, Moment};
use crate::budget::context::Snapshot;
use crate::tools::around::{Answer, Finished, Sender, ToolCall};
use crate::tools::delivery::Parting;

/// What is kept of an event in order to answer it.
#[derive(Default)]
pub struct Form {
    event: String,
    /// The tool's result. A replacement must have the same shape, or the client ignores it.
    response: Value,
}

/// Nothing, for an event that we have no use for.
pub fn event(mut raw: Value) -> Option<(Event, Form)> {
    let mut take = |field: &str| raw.get_mut(field).map(Value::take).unwrap_or_default();
    let (input, mut response) = (take("tool_input"), take("tool_response"));
    let text = |field: &str| raw.get(field).and_then(Value::as_str).unwrap_or_default().to_owned();
    let input = if let Value::Object(input) = input { input } else { Map::new() };
    let call = ToolCall { id: text("tool_use_id"), tool: text("tool_name"), input };
    let schedules = ["CronCreate", "ScheduleWakeup"].contains(&call.tool.as_str());
    let name = text("hook_event_name");
    let moment = match name.as_str() {
        "PreToolUse" => Moment::Before(call),
        "PostToolUse" => Moment::After(call, results::finished(&mut response)),
        "PostToolUseFailure"
            if call.tool == "Read" && text("error").contains("exceeds maximum allowed") =>
        {
            Moment::After(call, Finished::TooLong)
        }
        "PostToolUseFailure" => Moment::After(call, Finished::Failed(text("error"))),
        "UserPromptSubmit" => {
            let text = text("prompt");
            Moment::Prompt { sender: sender(&text), text }
        }
        "PreCompact" => Moment::Leaving(Parting::Compaction),
        "SessionEnd" if text("reason") == "clear" => Moment::Leaving(Parting::Clear),
        "SessionEnd" => Moment::Leaving(Parting::End),
        "SessionStart" if text("source") == "compact" => Moment::Emptied(Parting::Compaction),
        "SessionStart" if text("source") == "clear" => Moment::Emptied(Parting::Clear),
        "SessionStart" => Moment::Started(Snapshot::of_start(&raw)),
        _ => return None,
    };
    let cwd = Some(std::path::PathBuf::from(text("cwd"))).filter(|cwd| cwd.is_absolute());
    let agent = text("agent_id");
    let transcript = Some(std::path::PathBuf::from(text("transcript_path")))
        .filter(|path| path.is_absolute())
        .map(|main| match agent.as_str() {
            "" => main,
            id => main.with_extension("").join(format!("subagents/agent-{id}.jsonl")),
        });
    Some((
        Event { cwd, session: text("session_id"), agent, transcript, schedules, moment },
        Form { event: name, response },
    ))
}

fn sender(prompt: &str) -> Sender {
    // With `-p` or from an SDK, the client names another entry point.
    let scripted = std::env::var_os("CLAUDE_CODE_ENTRYPOINT").is_some_and(|name| name != "cli")
        || std::env::var_os("CLAUDE_CODE_SESSION_ATTENDED").is_some_and(|flag| flag == "0");
    match prompt.trim_start() {
        text if text.starts_with("<task-notification>") => Sender::Client,
        // The client wraps in a tag whatever it passes on from elsewhere.
        text if scripted || text.starts_with(['/', '<']) => Sender::Program,
        _ => Sender::Keyboard,
    }
}

impl Form {
    /// Nothing, when there is no objection.
    pub fn reply(self, answer: Answer) -> Option<Value> {
        let (mut reply, mut specific) = (Map::new(), Map::new());
        let put = |object: &mut Map<String, Value>, field: &str, value: Value| {
            _ = object.insert(field.to_owned(), value)
        };
        let stop = answer
            .refusal
            .map(|reason| ("deny", reason))
            .or(answer.question.map(|reason| ("ask", reason)));
        match stop {
            Some((_, reason)) if self.event == "UserPromptSubmit" => {
                put(&mut reply, "decision", "block".into());
                put(&mut reply, "reason", reason.into());
            }
            Some((decision, reason)) => {
                put(&mut specific, "permissionDecision", decision.into());
                put(&mut specific, "permissionDecisionReason", reason.into());
            }
            None => {}
        }
        if let Some(input) = answer.input {
            put(&mut specific, "updatedInput", input.into());
        }
        if let Some(text) = answer.output {
            put(&mut specific, "updatedToolOutput", results::with_text(self.response, text));
        }
        if !answer.context.is_empty() {
            put(&mut specific, "additionalContext", answer.context.join("\n").into());
        }
        if !specific.is_empty() {
            specific.shift_insert(0, "hookEventName".to_owned(), self.event.into());
            put(&mut reply, "hookSpecificOutput", specific.into());
        }
        if !answer.notices.is_empty() {
            put(&mut reply, "systemMessage", answer.notices.join("\n").into());
        }
        (!reply.is_empty()).then_some(reply.into())
    }
}
