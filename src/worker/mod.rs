//! Cheap models that work for the agent.

pub mod client;
mod fault;
mod http;
pub mod probe;
pub mod prompt;
pub mod receipt;
mod reply;
mod request;
mod truncation;
