//! What one conversation learnt, kept for the next.

mod duplicates;
pub mod note;
pub mod notes;
mod rows;
mod terms;
mod ties;
mod validity;

pub use note::{Draft, Note, NoteKind};
pub use notes::{Notes, Saved};
