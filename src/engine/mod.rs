//! Requests, facts and the one function that turns them into a decision. No I/O happens here.

pub mod shell;
pub mod span;
