//! Understanding source files: outlines and the symbols in them.
//!
//! Everything here is a pure function of a file's name and text.

mod definitions;
mod entry;
pub mod language;
mod lines;
pub mod outline;
mod shapes;
mod skim;
mod source;
pub mod symbols;

pub use language::parses;
