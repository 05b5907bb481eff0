//! Our entries under `hooks`.
//!
//! The client adds up the hooks of all its settings files, and merges only those whose `command`
//! and `args` are spelt alike.

use anyhow::Result;
use serde_json::{Value, json};

use crate::setup::json::{self, Document};
use crate::setup::program::{self, Call};

/// The events that the hook is registered for, each for all tools.
pub const EVENTS: [&str; 7] = [
    "SessionStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PostToolUse",
    "PostToolUseFailure",
    "PreCompact",
    "SessionEnd",
];

/// A handler that runs our hook, whoever wrote it.
pub struct Entry {
    /// The word that names the program.
    pub program: String,
    /// The handler without its options. The client runs equal ones once.
    pub spelling: Value,
    /// Whether it sees every call, in time to stop it.
    pub complete: bool,
    alone: bool,
    group: usize,
    index: usize,
}

/// Our handlers for `event` in one file's `settings`.
pub fn entries(settings: &Value, event: &str) -> Vec<Entry> {
    let mut entries = Vec::new();
    for (group, fields) in json::items(settings, &["hooks", event]).iter().enumerate() {
        let all_tools =
            matches!(json::at(fields, &["matcher"]).as_str(), None | Some("" | "*" | ".*"));
        for (index, handler) in json::items(fields, &["hooks"]).iter().enumerate() {
            let Some(Call { program, alone }) = program::find_call(&words(handler), "hook") else {
                continue;
            };
            let parts = ["type", "command", "args"].into_iter();
            let spelling = parts.filter_map(|key| Some((key, handler.get(key)?.clone()))).collect();
            let complete =
                all_tools && handler.get("if").is_none() && json::at(handler, &["async"]) != true;
            entries.push(Entry { program, spelling, complete, alone, group, index });
        }
    }
    entries
}

/// Whether these settings run the hook at all.
pub fn are_in(settings: &Value) -> bool {
    EVENTS.iter().any(|event| !entries(settings, event).is_empty())
}

/// Whether these settings would run the hook a second time beside our entry for `program`.
pub fn would_run_beside(settings: &Value, program: &str) -> bool {
    let mut all = EVENTS.iter().flat_map(|event| entries(settings, event));
    all.any(|entry| entry.spelling != handler(program))
}

/// Makes the hook run once for each event, given what the `others` settings already run.
pub fn register(settings: &Document, program: &str, others: &[Value]) -> Result<()> {
    for event in EVENTS {
        let (here, built_upon): (Vec<_>, Vec<_>) =
            entries(&settings.get(&[]), event).into_iter().partition(|entry| entry.alone);
        let elsewhere: Vec<_> = (others.iter().flat_map(|other| entries(other, event)))
            .chain(built_upon)
            // A shell may expand `~` or a variable into a program that we cannot find.
            .filter(|it| it.program.contains(['~', '$']) || program::locate(&it.program).is_some())
            .collect();
        if elsewhere.iter().any(|entry| entry.complete) {
            remove(settings, event);
            continue;
        }
        // Beside an entry for only some tools, ours takes its spelling, so that the two merge.
        let wanted = elsewhere.first().map_or_else(|| handler(program), |it| it.spelling.clone());
        if !matches!(here.as_slice(), [entry] if entry.complete && entry.spelling == wanted) {
            remove(settings, event);
            settings.push(&["hooks"], event, &json!({"hooks": [wanted]}))?;
        }
    }
    Ok(())
}

/// Removes our handlers from any event, except those that also run something else.
pub fn unregister(settings: &Document) {
    for (event, _) in settings.get(&["hooks"]).as_object().into_iter().flatten() {
        remove(settings, event);
    }
}

fn remove(settings: &Document, event: &str) {
    for entry in entries(&settings.get(&[]), event).iter().rev().filter(|entry| entry.alone) {
        let group = entry.group.to_string();
        if json::items(&settings.get(&["hooks", event, &group]), &["hooks"]).len() == 1 {
            settings.remove(&["hooks", event, &group]);
        } else {
            settings.remove(&["hooks", event, &group, "hooks", &entry.index.to_string()]);
        }
    }
}

fn handler(program: &str) -> Value {
    json!({"type": "command", "command": program, "args": ["hook"]})
}

/// With `args` the client starts the command itself; without, it hands it to a shell.
fn words(handler: &Value) -> Vec<String> {
    let command = json::at(handler, &["command"]).as_str().unwrap_or_default();
    if handler.get("args").is_none() {
        return shlex::split(command).unwrap_or_default();
    }
    let args = json::items(handler, &["args"]).iter().filter_map(Value::as_str);
    std::iter::once(command).chain(args).map(Into::into).collect()
}
