//! Runs a filter's stages over a text.

use std::borrow::Cow;

use regex::{Regex, RegexSet};

use super::generic::looks_troubled;
use super::shapes::{self, Context, Shortened};
use crate::engine::span::Size;
use crate::policy::filter::Stage;
use crate::policy::rule::Amount;

/// A text after its stages.
#[derive(Debug)]
pub struct Staged<'t> {
    /// What is left.
    pub text: Cow<'t, str>,
    /// What each stage that did anything took out.
    pub left_out: Vec<String>,
}

/// Applies `stages` in turn. `tokens` gives the value of a shape's `over=`.
pub fn apply<'t, 's>(
    text: Cow<'t, str>,
    stages: impl IntoIterator<Item = &'s Stage>,
    context: &Context,
    tokens: impl Fn(&Amount) -> u64,
) -> Staged<'t> {
    let mut staged = Staged { text, left_out: Vec::new() };
    for stage in stages {
        let text: &str = &staged.text;
        let shortened = match stage {
            Stage::Shape(_, Some(over)) if text.len() <= Size::bytes_in(tokens(over)) => None,
            Stage::Shape(name, _) => shapes::named(name).and_then(|shape| shape(text, context)),
            Stage::Keep(patterns) => matching(text, patterns, true, context),
            Stage::Drop(patterns) => matching(text, patterns, false, context),
            Stage::Replace(pattern, with) => replace(text, pattern, with),
            Stage::Ends(head, tail) => ends(text, *head, *tail),
        };
        if let Some(Shortened { text, left_out }) = shortened {
            staged.text = text.into();
            staged.left_out.push(left_out);
        }
    }
    staged
}

fn matching(text: &str, patterns: &[String], keep: bool, context: &Context) -> Option<Shortened> {
    let patterns = RegexSet::new(patterns).ok()?;
    // Whoever lists the lines to keep has not foreseen every way to fail.
    let wanted = |line: &&str| {
        patterns.is_match(line.trim_end_matches('\n')) == keep
            || (keep && context.failed && looks_troubled(line))
    };
    let (kept, dropped): (Vec<&str>, Vec<&str>) = text.split_inclusive('\n').partition(wanted);
    (!dropped.is_empty()).then(|| Shortened {
        text: kept.concat(),
        left_out: format!("{} filtered lines", dropped.len()),
    })
}

fn replace(text: &str, pattern: &str, with: &str) -> Option<Shortened> {
    let pattern = Regex::new(pattern).ok()?;
    let (mut rewritten, mut changed) = (String::new(), 0);
    for line in text.lines() {
        let new = pattern.replace_all(line, with);
        changed += usize::from(new != line);
        rewritten.extend([&*new, "\n"]);
    }
    (changed > 0)
        .then(|| Shortened { text: rewritten, left_out: format!("parts of {changed} lines") })
}

fn ends(text: &str, head: u64, tail: u64) -> Option<Shortened> {
    let lines: Vec<&str> = text.split_inclusive('\n').collect();
    let (start, rest) = lines.split_at_checked(usize::try_from(head).ok()?)?;
    let (middle, end) =
        rest.split_at(rest.len().checked_sub(usize::try_from(tail).ok()?).filter(|&cut| cut > 0)?);
    let left_out = format!("{} lines", middle.len());
    Some(Shortened {
        text: format!("{}[{left_out} left out]\n{}", start.concat(), end.concat()),
        left_out,
    })
}
