//! Cheap models that work for the agent.

pub mod client;
pub mod prompt;
