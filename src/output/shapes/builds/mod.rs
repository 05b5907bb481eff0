//! The shapes of what builds, linters and test runners print.
//!
//! Each marks the lines that it recognises on a [`sheet::Sheet`], so the rest stay as they were.

pub mod diagnostics;
pub mod progress;
pub mod runners;
mod scan;
mod sheet;
#[cfg(test)]
mod tests;
pub mod traces;
