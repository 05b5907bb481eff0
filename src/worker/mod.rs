//! Cheap models that work for the agent.

pub mod answers;
pub mod citations;
pub mod client;
pub mod embeddings;
mod fault;
mod http;
pub mod probe;
pub mod prompt;
pub mod receipt;
mod reply;
mod request;
pub mod split;
mod truncation;
pub mod written;
