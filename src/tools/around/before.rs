//! Before a call. The client has not checked its permissions yet, so no file content goes out here.

use super::{Answer, Plan, ToolCall, charges, pending, remember};
use crate::engine::{Facts, Request};
use crate::store::conversation::Key;
use crate::tools::outline::head_lines;
use crate::tools::{Gate, delivery, registry, repeats, rewrite};

/// Decides on a call that is about to run.
pub fn before(gate: &Gate, call: ToolCall) -> Answer {
    let request = match registry::request(&call.tool, call.input, gate.site()) {
        Ok(request) => request,
        Err(refusal) => {
            let refusal = format!("tokenpolicy refused this call: {refusal}");
            charges::unreadable(gate, &call.tool, &refusal);
            return Answer { refusal: Some(refusal), ..Answer::default() };
        }
    };
    let verdict = gate.judge(&request);
    if request.ours && verdict.decision.refusal().is_none_or(|firing| firing.origin.is_none()) {
        // The server judges this call again, knowing more, and would repeat a question or a note.
        return Answer::default();
    }
    gate.account_verdict(&request, &verdict, verdict.refusal.as_deref());
    if verdict.refusal.is_some() {
        repeats::forget(gate, &request);
        return Answer { refusal: verdict.refusal, ..Answer::default() };
    }
    let mut input = verdict.input;
    let outlines = pending(&request, &verdict.decision);
    let plan = Plan { follow_ups: charges::expected(gate, &request, &outlines), outlines };
    if !(plan.outlines.is_empty() && plan.follow_ups.is_empty())
        && remember(gate, Key::Pending(&call.id), &plan)
        && request.line.is_none()
        && let Some(limit) =
            plan.outlines.first().and_then(|read| head_lines(gate, &gate.locate(&read.path)))
    {
        let input = input.get_or_insert_with(|| request.input.clone());
        input.shift_remove("offset");
        input.insert("limit".to_owned(), limit.into());
    }
    if request.line.is_some() && plan.outlines.is_empty() {
        let changed =
            input.clone().and_then(|input| Request::native(&request.tool, input, gate.site()).ok());
        let request = changed.as_ref().unwrap_or(&request);
        if let Some(line) = rewrite::with_failure_mark(gate, request) {
            input
                .get_or_insert_with(|| request.input.clone())
                .insert("command".to_owned(), line.into());
        }
    }
    let mut context = verdict.notes;
    context.extend(delivery::before_command(gate, &call.id, &request));
    Answer { question: verdict.question, input, context, ..Answer::default() }
}
