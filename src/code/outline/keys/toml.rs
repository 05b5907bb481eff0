//! The tables and keys of TOML.

use std::collections::HashMap;

use super::{Keys, quoted_length};
use crate::code::entry::Entry;
use crate::code::lines::Lines;

pub(in crate::code::outline) fn toml(lines: &Lines) -> Vec<Entry> {
    let mut keys = Keys::default();
    let mut repeats: HashMap<&str, usize> = HashMap::new();
    let (mut number, mut last) = (1, 0);
    while number <= lines.count() {
        let text = lines.line(number).trim_start();
        let comments =
            (last + 1..number).rev().take_while(|&above| lines.line(above).starts_with('#'));
        if text.starts_with('[') {
            let name = text.trim_start_matches('[').split(']').next().unwrap_or_default().trim();
            let first = comments.last().unwrap_or(number);
            keys.close_all(last);
            if text.starts_with("[[") {
                let place = repeats.entry(name).and_modify(|place| *place += 1).or_default();
                keys.open(&format!("{name}[{place}]"), lines.line(number + 1), first);
            } else {
                keys.open(name, "", first);
            }
            last = number;
        } else if let Some((key, _)) = text.split_once('=').filter(|_| !text.starts_with('#')) {
            keys.open(key.trim_end(), "", comments.last().unwrap_or(number));
            last = lines.number_at(value_end(lines, lines.start(number))).max(number);
            keys.close(last);
        }
        number = number.max(last) + 1;
    }
    keys.close_all(last);
    keys.entries
}

/// The offset of the first line ending from `at` that is outside strings and brackets.
fn value_end(lines: &Lines, mut at: usize) -> usize {
    let mut depth = 0_usize;
    loop {
        let rest = lines.slice(at, lines.text().len());
        let Some(first) = rest.chars().next() else { return at };
        let fence = ["\"\"\"", "'''"].into_iter().find(|fence| rest.starts_with(fence));
        match first {
            '\n' if depth == 0 => return at,
            '[' | '{' => depth += 1,
            ']' | '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        at += match (fence, first) {
            (Some(fence), _) => {
                rest.match_indices(fence).nth(1).map_or(rest.len(), |(end, _)| end + 3)
            }
            (_, '"' | '\'') => quoted_length(rest),
            (_, '#') => rest.find('\n').unwrap_or(rest.len()),
            _ => first.len_utf8(),
        };
    }
}
