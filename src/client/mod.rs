//! What the agent's own client allows, which our tools must not go beyond.

mod commands;
pub mod permissions;
