//! One KDL policy, applied alike to a coding agent's hook events, MCP calls and CLI runs.
//!
//! Imports point one way: surfaces, then `tools`, then capabilities and `engine`, then `policy`
//! and `store`, then `system`.

pub mod cli;
pub mod code;
pub mod engine;
pub mod policy;
pub mod setup;
pub mod system;
#[cfg(test)]
mod testing;
