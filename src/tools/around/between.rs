//! Between calls: a conversation's start, the user's prompts, and compaction.

use super::{Answer, remember};
use crate::engine::{Facts, Request};
use crate::store::conversation::{self, Conversation, Key};
use crate::store::ledger::Row;
use crate::tools::Gate;
use crate::tools::accounting::{baseline, row};

/// A conversation starts, or is taken up again.
pub fn started(gate: &Gate) -> Answer {
    conversation::prune(&gate.dirs);
    gate.prune_captures();
    gate.settle();
    let waiting = gate.policy.waiting().len();
    let notice = format!(
        "tokenpolicy: {waiting} of this repository's policy nodes wait for `tokenpolicy trust`."
    );
    let notices = (waiting > 0).then(|| tell_once(gate.conversation.as_ref(), notice)).flatten();
    Answer { notices: notices.into_iter().collect(), ..Answer::default() }
}

/// The agent's context was compacted or cleared, and no longer holds what it was given.
pub fn compacted(gate: &Gate) -> Answer {
    gate.conversation.iter().for_each(Conversation::forget_context);
    Answer { context: directive(gate).into_iter().collect(), ..Answer::default() }
}

/// A prompt is sent. `typed` is false for those that the client sends by itself.
pub fn prompt(gate: &Gate, text: &str, typed: bool) -> Answer {
    let request = Request::prompt(text);
    let verdict = if typed { gate.judge(&request) } else { Default::default() };
    gate.account_verdict(&request, &verdict, verdict.refusal.as_deref());
    let context =
        verdict.refusal.is_none().then(|| directive(gate)).flatten().into_iter().collect();
    Answer { refusal: verdict.refusal, notices: verdict.notes, context, ..Answer::default() }
}

/// The active tiers' directives, if the agent does not have them yet.
fn directive(gate: &Gate) -> Option<String> {
    let tiers = gate.policy.scale.active(gate.usage());
    let current =
        tiers.flat_map(|tier| &tier.directives).map(String::as_str).collect::<Vec<_>>().join(" ");
    let given: String =
        gate.conversation.as_ref().and_then(|known| known.get(Key::Directive)).unwrap_or_default();
    if current == given {
        return None;
    }
    remember(gate, Key::Directive, &current);
    let text = match gate.tier().filter(|_| !current.is_empty()) {
        Some(tier) => format!("Usage tier {}: {current}", tier.name),
        None => "The earlier usage directive no longer applies.".to_owned(),
    };
    let delivered = baseline::tokens(text.len() as u64);
    gate.account([Row { delivered, ..row("(tier directives)", "directive", "") }]);
    Some(text)
}

/// `notice`, unless the user has already had it in this conversation.
pub fn tell_once(conversation: Option<&Conversation>, notice: String) -> Option<String> {
    let Some(conversation) = conversation else { return Some(notice) };
    if conversation.has(Key::Told(&notice)) {
        return None;
    }
    conversation.put(Key::Told(&notice), &()).ok();
    Some(notice)
}
