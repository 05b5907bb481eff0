//! `tokenpolicy hook`: one event in, at most one answer out.
//!
//! This runs on every tool call. It starts no runtime, and whatever goes wrong, the call goes ahead.

mod claude;
pub mod status_line;

use std::io::{self, Read, Write};
use std::panic::{self, AssertUnwindSafe};
use std::path::PathBuf;

use serde_json::Value;

use crate::budget::context::Snapshot;
use crate::store::conversation::Conversation;
use crate::system::dirs::Dirs;
use crate::tools::around::{self, Answer, Finished, Sender, ToolCall};
use crate::tools::delivery::{self, Parting};
use crate::tools::{Gate, Surface};

const LARGEST_EVENT: u64 = 256 << 20;

/// An agent's event, in our terms.
struct Event {
    cwd: Option<PathBuf>,
    session: String,
    agent: String,
    transcript: Option<PathBuf>,
    /// The call schedules a prompt for later.
    schedules: bool,
    moment: Moment,
}

enum Moment {
    Started(Option<Snapshot>),
    Leaving(Parting),
    Emptied(Parting),
    Prompt { text: String, sender: Sender },
    Before(ToolCall),
    After(ToolCall, Finished),
}

/// Answers the event on standard input.
pub fn run() {
    panic::set_hook(Box::new(|_| {}));
    let answered =
        panic::catch_unwind(AssertUnwindSafe(|| anyhow::Ok(read_input()?.and_then(answer))));
    let reply = match answered {
        Ok(Ok(reply)) => reply,
        Ok(Err(error)) => failure(&format!("{error:#}")),
        Err(panic) => {
            failure(panic.downcast_ref::<String>().map_or("an internal error", String::as_str))
        }
    };
    if let Some(reply) = reply {
        io::stdout().write_all(format!("{reply}\n").as_bytes()).ok();
    }
}

/// Standard input as JSON, or nothing if it is empty.
fn read_input() -> anyhow::Result<Option<Value>> {
    let mut bytes = Vec::with_capacity(8 << 10);
    io::stdin().take(LARGEST_EVENT).read_to_end(&mut bytes)?;
    Ok(crate::system::json::lenient(&bytes)?)
}

fn answer(raw: Value) -> Option<Value> {
    let (event, form) = claude::event(raw)?;
    let mut gate = Gate::open(
        Surface::Hook,
        event.cwd.or_else(|| std::env::current_dir().ok()).unwrap_or("/".into()),
    );
    gate.conversation = Some(Conversation::new(&gate.dirs, &event.session, &event.agent));
    gate.transcript = event.transcript;
    if event.schedules {
        around::scheduling(&gate);
    }
    let mut answer = match event.moment {
        Moment::Started(resumed) => around::started(&gate, resumed),
        Moment::Leaving(parting) => {
            // The client shows nothing of an answer here, so a notice would be lost.
            delivery::leave(&gate, &event.session, parting);
            return None;
        }
        Moment::Emptied(parting) => around::compacted(&gate, parting),
        Moment::Prompt { text, sender } => around::prompt(&gate, &text, sender),
        Moment::Before(call) => around::before(&gate, call),
        Moment::After(call, finished) => {
            gate.call_id = Some(call.id.clone()).filter(|id| !id.is_empty());
            around::after(&gate, call, finished)
        }
    };
    if let Some(error) = gate.policy.errors.first() {
        let notice = format!(
            "tokenpolicy: {error}. The last good policy stays in force; see `tokenpolicy check`."
        );
        answer.notices.extend(around::tell_once(gate.conversation.as_ref(), notice));
    }
    // The process is about to end, which frees a large policy faster than dropping it would.
    std::mem::forget(gate);
    form.reply(answer)
}

fn failure(reason: &str) -> Option<Value> {
    let session = std::env::var("CLAUDE_CODE_SESSION_ID").unwrap_or_default();
    let conversation = Conversation::new(&Dirs::from_env(), &session, "");
    let notice = "tokenpolicy's hook failed, so a call went ahead unchecked".to_owned();
    let notices = vec![format!("{}: {reason}", around::tell_once(Some(&conversation), notice)?)];
    claude::Form::default().reply(Answer { notices, ..Answer::default() })
}
