//! What is remembered between calls.

pub mod conversation;
