//! The keys of JSON, TOML, INI and `.env` files, duplicates included, which parsers drop or refuse.

use std::collections::HashMap;

use jsonc_parser::ast::Value;
use jsonc_parser::common::Ranged;

use super::Key;
use crate::code::lines::Lines;

/// The table of a file's section names.
const SECTIONS: usize = usize::MAX;

pub fn json(text: &str) -> Option<Vec<Key>> {
    let parsed = jsonc_parser::parse_to_ast(text, &Default::default(), &Default::default()).ok()?;
    let (lines, mut keys) = (Lines::new(text), Vec::new());
    let mut pending: Vec<&Value> = parsed.value.iter().collect();
    while let Some(value) = pending.pop() {
        match value {
            Value::Array(array) => pending.extend(&array.elements),
            Value::Object(object) => {
                for property in &object.properties {
                    let (name, line) =
                        (property.name.as_str(), lines.number_at(property.range().start));
                    // Repeating this key is how package.json is commented.
                    if name != "//" {
                        keys.push(Key { name: name.to_owned(), line, table: object.range.start });
                    }
                    pending.push(&property.value);
                }
            }
            _ => {}
        }
    }
    keys.sort_by_key(|key| key.line);
    Some(keys)
}

/// What is still open at the end of a line of a value.
#[derive(Default)]
pub struct Open {
    quote: Option<&'static str>,
    brackets: usize,
}

impl Open {
    pub fn is_open(&self) -> bool {
        self.quote.is_some() || self.brackets > 0
    }

    /// Follows the quotes and brackets in one more line.
    pub fn read(&mut self, line: &str) {
        let mut rest = line.as_bytes();
        while let Some(first) = rest.first() {
            let starts = |quote: &&str| rest.starts_with(quote.as_bytes());
            let mut step = 1;
            match (self.quote, first) {
                (Some("\"" | "\"\"\""), b'\\') => step = 2,
                (Some(quote), _) if starts(&quote) => (self.quote, step) = (None, quote.len()),
                (Some(_), _) => {}
                (None, b'#') => return,
                (None, b'[' | b'{') => self.brackets += 1,
                (None, b']' | b'}') => self.brackets = self.brackets.saturating_sub(1),
                (None, _) => {
                    self.quote = ["\"\"\"", "'''", "\"", "'"].into_iter().find(starts);
                    step = self.quote.map_or(1, str::len);
                }
            }
            rest = rest.get(step..).unwrap_or_default();
        }
    }
}

/// The key before the first `separator` outside quotes, without its quotes, and what follows.
pub fn split_key<'l>(line: &'l str, separator: &str) -> Option<(&'l str, &'l str)> {
    let Some(quote) = line.chars().next().filter(|first| ['"', '\''].contains(first)) else {
        return line.split_once(separator).map(|(key, value)| (key.trim_end(), value));
    };
    let (key, rest) = line.get(1..)?.split_once(quote)?;
    Some((key, rest.trim_start().strip_prefix(separator)?))
}

pub fn toml(text: &str) -> Vec<Key> {
    let (mut keys, mut open, mut table) = (Vec::new(), Open::default(), 0);
    // Each element of an array of tables may have the same tables under it.
    let mut elements: HashMap<&str, usize> = HashMap::new();
    for (line, text) in (1..).zip(text.lines().map(str::trim)) {
        let continues = open.is_open();
        open.read(text);
        if continues || text.starts_with('#') {
        } else if let Some((header, _)) = text.strip_prefix('[').and_then(|it| it.split_once(']')) {
            table = line;
            if let Some(array) = header.strip_prefix('[') {
                elements.insert(array.trim(), line);
                continue;
            }
            let outer =
                header.match_indices('.').take(16).filter_map(|(at, _)| header.trim().get(..at));
            let element = outer.filter_map(|it| elements.get(it)).max().unwrap_or(&0);
            keys.push(Key {
                name: format!("[{}]", header.trim()),
                line,
                table: SECTIONS - element,
            });
        } else if let Some((name, _)) = split_key(text, "=") {
            keys.push(Key { name: name.to_owned(), line, table });
        }
    }
    keys
}

pub fn ini(text: &str) -> Vec<Key> {
    let (mut keys, mut table) = (Vec::new(), 0);
    let (mut key_depth, mut escaped) = (None, false);
    for (line, whole) in (1..).zip(text.lines()) {
        let (text, depth) = (whole.trim(), whole.len() - whole.trim_start().len());
        let continues = std::mem::replace(&mut escaped, text.ends_with('\\'))
            || key_depth.is_some_and(|key| depth > key);
        if continues || text.starts_with(['#', ';', '!']) {
        } else if text.starts_with('[') && text.ends_with(']') {
            (table, key_depth) = (line, None);
            keys.push(Key { name: text.to_owned(), line, table: SECTIONS });
        } else if let Some((name, _)) = text.split_once(['=', ':']) {
            key_depth = Some(depth);
            // PHP lists a value under `name[]` once for each element.
            if !name.trim_end().ends_with("[]") {
                keys.push(Key { name: name.trim_end().to_owned(), line, table });
            }
        }
    }
    keys
}

pub fn env(text: &str) -> Vec<Key> {
    let (mut keys, mut open, mut in_armour) = (Vec::new(), Open::default(), false);
    for (line, text) in (1..).zip(text.lines().map(str::trim)) {
        // The last line of an unquoted PEM block looks like an assignment.
        let armoured = in_armour;
        in_armour = (in_armour || text.contains("-----BEGIN")) && !text.contains("-----END");
        if open.quote.is_some() {
            open.read(text);
        } else if let Some((name, value)) = text.split_once('=').filter(|_| !armoured) {
            let name = name.strip_prefix("export ").unwrap_or(name).trim();
            if name.is_empty()
                || !name.chars().all(|it| it.is_ascii_alphanumeric() || "_.-".contains(it))
            {
                continue;
            }
            keys.push(Key { name: name.to_owned(), line, table: 0 });
            if value.trim_start().starts_with(['"', '\'']) {
                open.read(value);
            }
        }
    }
    keys
}
