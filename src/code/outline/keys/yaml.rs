//! The keys and items of YAML's block mappings and sequences.

use super::{Keys, quoted_length};
use crate::code::entry::Entry;
use crate::code::lines::{Lines, indent};

/// A key or item whose value has not ended.
struct Level {
    column: usize,
    /// Its place in its sequence, if it is an item.
    item: Option<usize>,
    /// Its value began on its own line, so deeper lines only continue that.
    is_scalar: bool,
}

pub(in crate::code::outline) fn yaml(lines: &Lines) -> Vec<Entry> {
    let mut keys = Keys::default();
    let mut open: Vec<Level> = Vec::new();
    let mut last = 1;
    for number in 1..=lines.count() {
        let line = lines.line(number);
        let (mut text, mut column) = (line.trim_start(), indent(line.as_bytes()));
        let continues = open.last().is_some_and(|level| level.is_scalar && column > level.column);
        if text.is_empty() || text.starts_with('#') && !continues {
            continue;
        }
        if line.starts_with("---") || line == "..." {
            open.clear();
            keys.close_all(last);
        }
        while !continues && let Some((key, value)) = split(text) {
            // A sequence may stand in the same column as its key.
            let ends = |level: &mut Level| {
                level.column > column
                    || level.column == column && (key.is_some() || level.item.is_some())
            };
            let mut place = 0;
            while let Some(ended) = open.pop_if(ends) {
                place = ended.item.filter(|_| ended.column == column).map_or(0, |place| place + 1);
                keys.close(last);
            }
            let is_scalar = has_content(value) && (key.is_some() || split(value).is_none());
            open.push(Level { column, item: key.is_none().then_some(place), is_scalar });
            if let Some(key) = key {
                keys.open(key, "", number);
                break;
            }
            keys.open(&format!("[{place}]"), value, number);
            (column, text) = (column + text.len() - value.len(), value);
        }
        last = number;
    }
    keys.close_all(last);
    keys.entries
}

/// The key, or `None` for an item's dash, and what follows it.
fn split(text: &str) -> Option<(Option<&str>, &str)> {
    let is_spaced = |rest: &&str| rest.is_empty() || rest.starts_with([' ', '\t']);
    if let Some(value) = text.strip_prefix('-').filter(is_spaced) {
        return Some((None, value.trim_start()));
    }
    let quoted = if text.starts_with(['"', '\'']) { quoted_length(text) } else { 0 };
    let mut colons = text.match_indices(':').filter(|&(at, _)| at >= quoted);
    let (key, value) = colons
        .find_map(|(at, _)| Some((text.get(..at)?, text.get(at + 1..).filter(is_spaced)?)))?;
    let is_plain = !key.starts_with(['{', '[', '#']) && (quoted > 0 || !key.contains(" #"));
    is_plain.then(|| (Some(key.trim_end().trim_matches(['"', '\''])), value.trim_start()))
}

/// Whether there is more to `value` than an anchor, a tag and a comment.
fn has_content(value: &str) -> bool {
    let mut words = value.split_whitespace();
    words.find(|word| !word.starts_with(['&', '!'])).is_some_and(|word| !word.starts_with('#'))
}
