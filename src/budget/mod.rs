//! How much of the plan is spent.

pub mod usage;
