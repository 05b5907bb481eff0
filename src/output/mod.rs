//! Command output: running a command, and shortening what it printed.

pub mod collector;
pub mod generic;
pub mod process;
pub mod terminal;
