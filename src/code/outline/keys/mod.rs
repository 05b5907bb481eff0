//! Outlines of JSON, YAML and TOML, in which each entry is named by its path of keys.
//!
//! The scanners validate nothing, so comments, templates and mistakes cost only their own lines.

mod json;
mod toml;
mod yaml;

pub(super) use json::json;
pub(super) use toml::toml;
pub(super) use yaml::yaml;

use super::indentation::CONTAINER_LINES;
use crate::code::entry::{Entry, HINT_CHARS, Kind, MAX_DEPTH, SIGNATURE_CHARS, one_line};

/// The keys met so far, and those whose values have not ended.
#[derive(Default)]
struct Keys {
    entries: Vec<Entry>,
    open: Vec<Open>,
}

struct Open {
    /// Its place among the entries, unless it is too deep to list.
    index: Option<usize>,
    path: String,
}

impl Keys {
    /// Starts the value of `key`, which is a name or `[n]`. `hint` tells items apart.
    fn open(&mut self, key: &str, hint: &str, line: usize) {
        let depth = self.open.len();
        if depth > MAX_DEPTH {
            return self.open.push(Open { index: None, path: String::new() });
        }
        let above = self.open.last().map_or("", |parent| &parent.path);
        let dot = if above.is_empty() || key.starts_with('[') { "" } else { "." };
        let path = format!("{above}{dot}{}", one_line(key, SIGNATURE_CHARS));
        let signature = format!("{path} {}", one_line(hint, HINT_CHARS)).trim_end().to_owned();
        let entry = Entry::new(Kind::Definition, depth, line..=line, "");
        self.open.push(Open { index: Some(self.entries.len()), path: path.clone() });
        self.entries.push(Entry { name: path, signature, ..entry });
    }

    /// Ends the innermost value. A short one is read whole, so its members are dropped.
    fn close(&mut self, line: usize) {
        let Some(index) = self.open.pop().and_then(|open| open.index) else { return };
        let Some(entry) = self.entries.get_mut(index) else { return };
        entry.last_line = line.max(entry.first_line);
        if entry.line_count() <= CONTAINER_LINES {
            self.entries.truncate(index + 1);
        }
    }

    fn close_all(&mut self, line: usize) {
        while !self.open.is_empty() {
            self.close(line);
        }
    }
}

/// The length of the quoted string that starts `text`. An unclosed one ends with its line.
fn quoted_length(text: &str) -> usize {
    let mut bytes = text.bytes().enumerate();
    let quote = bytes.next().map(|(_, quote)| quote);
    while let Some((at, byte)) = bytes.next() {
        match byte {
            b'\\' if quote == Some(b'"') => drop(bytes.next()),
            b'\n' => return at,
            _ if Some(byte) == quote => return at + 1,
            _ => {}
        }
    }
    text.len()
}
