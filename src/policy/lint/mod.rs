//! Mistakes in policies that are well formed.

mod coverage;
mod names;
mod rules;
mod values;

pub use names::{names, routes};
pub use rules::rule;
pub use values::{command, endpoint, pasted_keys, path, tool_name, variable};
