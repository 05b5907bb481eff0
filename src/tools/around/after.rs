//! After a call that the client allowed: decides what the agent sees of its result.

use std::path::PathBuf;

use super::results::{self, Printed};
use super::{Answer, Plan, ToolCall, charges, outlines, pending};
use crate::engine::evaluate;
use crate::engine::extend::failure_suffix;
use crate::policy::vocabulary::{Kind, kind_of};
use crate::store::conversation::Key;
use crate::tools::accounting::baseline;
use crate::tools::{Gate, registry};

/// How a call ended.
#[derive(Debug)]
pub enum Finished {
    /// With this text. If the client cut it short, the whole of it is in `file`.
    Text {
        /// What the agent would see.
        text: String,
        /// Where the client saved it.
        file: Option<PathBuf>,
    },
    /// With this error, which the client lets nobody replace.
    Failed(String),
    /// The client allowed the read, then found even its first lines too long.
    TooLong,
    /// With something that is not text.
    Other,
}

/// Decides what the agent sees of a result.
pub fn after(gate: &Gate, mut call: ToolCall, finished: Finished) -> Answer {
    let kind = kind_of(&call.tool);
    if !matches!(kind, Some(Kind::Shell | Kind::Read | Kind::Search | Kind::Mcp)) {
        return Answer::default();
    }
    let is_shell = kind == Some(Kind::Shell);
    let marked = is_shell && take_failure_mark(&mut call);
    let allow_large = baseline::allows_large(&call.input);
    let request =
        registry::request(&call.tool, call.input, gate.site()).ok().filter(|request| !request.ours);
    let Some(request) = request else { return Answer::default() };
    let planned = gate.conversation.as_ref().and_then(|known| known.take(Key::Pending(&call.id)));
    let narrowed = planned.is_some() && !is_shell;
    let Plan { outlines: reads, follow_ups } = planned.unwrap_or_else(|| Plan {
        outlines: pending(&request, &evaluate(&gate.policy, &request, gate)),
        ..Plan::default()
    });
    charges::followed_up(gate, &follow_ups, &finished, is_shell);
    if let Some(read) = reads.first().filter(|_| !is_shell) {
        let (answer, shown) = match finished {
            Finished::Text { text, .. } => {
                (outlines::in_read_result(gate, read, &text, narrowed), text)
            }
            Finished::TooLong => (outlines::in_place_of_error(gate, read), String::new()),
            Finished::Failed(_) | Finished::Other => return Answer::default(),
        };
        charges::outlined_read(gate, &call.tool, read, allow_large, &answer, &shown);
        return answer;
    }
    match finished {
        Finished::Text { text, file } => {
            results::shown(gate, request, &reads, Printed::of(text, file, marked))
        }
        Finished::Failed(error) => results::noted(gate, request, &error),
        Finished::TooLong | Finished::Other => Answer::default(),
    }
}

/// Gives the call its own command back, and says whether it had been marked.
fn take_failure_mark(call: &mut ToolCall) -> bool {
    let Some(serde_json::Value::String(command)) = call.input.get_mut("command") else {
        return false;
    };
    let own_length = command.strip_suffix(&failure_suffix()).map(str::len);
    own_length.map(|length| command.truncate(length)).is_some()
}
