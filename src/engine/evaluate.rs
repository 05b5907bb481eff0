//! The one function that decides, for every surface.

use super::conditions::Subject;
use super::decision::{Decision, Firing};
use super::facts::{Facts, Target};
use super::request::{Effect, Request};
use super::routing::destination;
use super::safeguards::safeguards;
use crate::policy::Policy;
use crate::policy::rule::Action;
use crate::policy::vocabulary::{BULK_READ, OUR_PREFIX};

/// Decides what is to be done about `request`.
pub fn evaluate(policy: &Policy, request: &Request, facts: &dyn Facts) -> Decision {
    let subjects = Subject::all(policy, request, facts);
    let mut firings = Vec::new();
    for rule in &policy.rules {
        for (operation, subject) in subjects.iter().enumerate() {
            let Some(reading) = subject.fits(rule) else { continue };
            let actions =
                rule.actions.iter().filter(|action| action.guards() || !reading.search_is_read);
            for action in
                actions.filter_map(|action| applied(action, subject, policy, request, facts))
            {
                firings.push(Firing {
                    rule: rule.name.clone(),
                    origin: Some(rule.origin),
                    action,
                    operation,
                });
            }
        }
    }
    if request.ours {
        firings.extend(safeguards(policy, request, facts));
    }
    firings.sort_by_key(|firing| firing.action.rank());
    let mut decision = Decision { firings };
    if decision.refusal().is_some() {
        decision.firings.truncate(1);
    }
    decision
}

/// What a matching rule's action comes to for this operation, if anything.
fn applied(
    action: &Action,
    subject: &Subject,
    policy: &Policy,
    request: &Request,
    facts: &dyn Facts,
) -> Option<Action> {
    let shown = subject
        .operation
        .target
        .as_ref()
        .filter(|_| matches!(subject.operation.effect, Effect::Show(_)));
    // The outline asks for a ranged read or a second whole one, so neither is outlined in turn.
    let outline = |target| {
        (subject.extent().is_some_and(|extent| extent.is_whole()) && !facts.was_outlined(target))
            .then_some(Action::Outline)
    };
    match action {
        Action::Outline => outline(shown?),
        Action::Redirect { tool, .. } => match tool.strip_prefix(OUR_PREFIX).unwrap_or(tool) {
            tool if tool.eq_ignore_ascii_case(&request.tool) => None,
            BULK_READ if !can_delegate(policy, shown?, facts) => outline(shown?),
            _ => Some(action.clone()),
        },
        _ => Some(action.clone()),
    }
}

/// Whether `bulk_read` on this file would be answered.
pub fn can_delegate(policy: &Policy, target: &Target, facts: &dyn Facts) -> bool {
    destination(policy, target, facts.usage()).is_ok_and(|worker| facts.can_send(target, worker))
        && evaluate(policy, &Request::delegation(target), facts).refusal().is_none()
}
