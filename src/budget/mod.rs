//! How much of the plan is spent.

pub mod cache_stats;
pub mod prices;
pub mod totals;
pub mod transcript;
pub mod usage;
