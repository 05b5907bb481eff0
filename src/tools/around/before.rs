//! Before a call. The client has not checked its permissions yet, so no file content goes out here.

use super::{Answer, ToolCall, pending, remember};
use crate::engine::Facts;
use crate::store::conversation::Key;
use crate::tools::outline::head_lines;
use crate::tools::{Gate, registry};

/// Decides on a call that is about to run.
pub fn before(gate: &Gate, call: ToolCall) -> Answer {
    let request = match registry::request(&call.tool, call.input, gate.site()) {
        Ok(request) => request,
        Err(refusal) => {
            return Answer {
                refusal: Some(format!("tokenpolicy refused this call: {refusal}")),
                ..Answer::default()
            };
        }
    };
    let verdict = gate.judge(&request);
    if request.ours {
        // The server judges this call again, knowing more, and would repeat a question or a note.
        let by_rule = verdict.decision.refusal().is_some_and(|firing| firing.origin.is_some());
        return Answer { refusal: verdict.refusal.filter(|_| by_rule), ..Answer::default() };
    }
    let mut input = verdict.input;
    let reads = pending(&request, &verdict.decision);
    if !reads.is_empty()
        && remember(gate, Key::Pending(&call.id), &reads)
        && request.line.is_none()
        && let Some(limit) =
            reads.first().and_then(|read| head_lines(gate, &gate.locate(&read.path)))
    {
        let input = input.get_or_insert_with(|| request.input.clone());
        input.shift_remove("offset");
        input.insert("limit".to_owned(), limit.into());
    }
    Answer {
        refusal: verdict.refusal,
        question: verdict.question,
        input,
        context: verdict.notes,
        ..Answer::default()
    }
}
