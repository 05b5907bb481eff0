//! Whether a change to thresholds or tiers makes a rule fire less often.

use super::model::Scale;
use super::rule::{Amount, Condition, Rule};

/// Whether, at some usage, `rule` is harder to trigger under `after` than under `before`.
pub fn loosens(rule: &Rule, before: &Scale, after: &Scale) -> bool {
    let steps = before.tiers.iter().chain(&after.tiers).map(|tier| Some(tier.at));
    steps.chain([None]).any(|usage| {
        let mut looser = false;
        let mut visit = |condition: &Condition, inverted: bool| {
            let (old, new) = if inverted { (after, before) } else { (before, after) };
            let values = |amount: &Option<Amount>| match amount {
                Some(Amount::Threshold(name)) => {
                    old.threshold(name, usage).zip(new.threshold(name, usage))
                }
                _ => None,
            };
            looser |= match condition {
                Condition::Size(_, bounds) => {
                    values(&bounds.over).is_some_and(|(old, new)| new > old)
                        || values(&bounds.under).is_some_and(|(old, new)| new < old)
                }
                Condition::Tier(names) => {
                    let reached =
                        |scale: &Scale| scale.active(usage).any(|tier| names.contains(&tier.name));
                    reached(old) && !reached(new)
                }
                _ => false,
            };
        };
        rule.conditions.iter().for_each(|condition| condition.walk(false, &mut visit));
        looser
    })
}
