//! Command output: running a command, and shortening what it printed.

pub mod changes;
pub mod collector;
pub mod generic;
pub mod process;
pub mod shapes;
pub mod stages;
pub mod terminal;
