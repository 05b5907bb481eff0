//! Which part of a file a read returns, stated without knowing the file's length.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// What a [`Cut`] counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Unit {
    /// Lines, with their endings.
    Lines,
    /// Bytes.
    Bytes,
}

/// A position between two lines or bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Edge {
    /// This many come before it.
    Start(u64),
    /// This many come after it.
    End(u64),
}

/// One narrowing step, such as `head -5`. A read applies its cuts in turn; none means all of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cut {
    /// What the edges count.
    pub unit: Unit,
    /// Where the kept part starts.
    pub from: Edge,
    /// Where the kept part ends.
    pub to: Edge,
}

impl Cut {
    /// `count` lines, or all the rest, from the one-based line `first`.
    pub fn lines(first: u64, count: Option<u64>) -> Self {
        let skipped = first.saturating_sub(1);
        let to = count.map_or(Edge::End(0), |count| Edge::Start(skipped.saturating_add(count)));
        Self { unit: Unit::Lines, from: Edge::Start(skipped), to }
    }

    /// The part of `within` that this cut keeps.
    pub fn narrow(&self, within: Range<u64>) -> Range<u64> {
        let place = |edge| match edge {
            Edge::Start(count) => within.start.saturating_add(count).min(within.end),
            Edge::End(count) => within.end.saturating_sub(count).max(within.start),
        };
        let start = place(self.from);
        start..place(self.to).max(start)
    }
}
