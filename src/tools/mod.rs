//! Our tools, each defined once, and the gate that every call passes on every surface.

pub mod accounting;
pub mod around;
mod bulk_read;
pub mod call;
pub mod captured;
pub mod cases;
mod code_write;
pub mod explain;
mod facts;
pub mod gate;
pub mod gateway;
mod outline;
pub mod read;
pub mod recall;
mod refusal;
pub mod registry;
mod repeats;
pub mod rewrite;
pub mod run_command;
pub mod shorten;
mod status;

pub use gate::{Caller, Failure, Gate, Surface};
