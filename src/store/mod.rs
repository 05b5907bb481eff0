//! What is remembered between calls.

pub mod captures;
pub mod conversation;
