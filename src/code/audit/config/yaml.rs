//! The keys of YAML's block mappings, by indentation. Those inside `{ }` are not read.

use super::Key;
use super::keys::{Open, split_key};

pub fn keys(text: &str) -> Vec<Key> {
    let (mut keys, mut open) = (Vec::new(), Open::default());
    // The open mappings, each as its keys' column and its first line.
    let mut mappings: Vec<(usize, usize)> = Vec::new();
    // Lines deeper than this continue a scalar.
    let mut scalar: Option<usize> = None;
    for (line, whole) in (1..).zip(text.lines()) {
        let whole = format!("{} ", whole.trim_end().replace('\t', " "));
        let mut rest = whole.trim_start();
        let column = |rest: &str| whole.len() - rest.len();
        if open.is_open() {
            open.read(rest);
            continue;
        }
        if rest.is_empty() || rest.starts_with('#') || scalar.is_some_and(|it| column(rest) > it) {
            continue;
        }
        // The branches of a template may each set the same key.
        if ["--- ", "... ", "{{", "{%"].iter().any(|mark| rest.starts_with(mark)) {
            (mappings, scalar) = (Vec::new(), None);
            continue;
        }
        let mut holder = column(rest);
        mappings.truncate(mappings.partition_point(|&(depth, _)| depth <= holder));
        while let Some(item) = rest.strip_prefix("- ") {
            (holder, rest) = (column(rest), item.trim_start());
        }
        if let Some((name, value)) = split_key(rest, ": ").filter(|_| !rest.starts_with(['[', '{']))
        {
            holder = column(rest);
            if mappings.last().is_none_or(|&(depth, _)| depth < holder) {
                mappings.push((holder, line));
            }
            let table = mappings.last().filter(|_| name != "<<");
            keys.extend(table.map(|&(_, table)| Key { name: name.to_owned(), line, table }));
            rest = value.trim_start();
        }
        let value = rest.split_whitespace().find(|word| !word.starts_with(['&', '!']));
        scalar = value.filter(|word| !word.starts_with('#')).map(|_| holder);
        // A doubled quote closes and reopens, but an apostrophe in a plain scalar opens nothing.
        if rest.starts_with(['"', '\'', '[', '{']) {
            open.read(rest);
        }
    }
    keys
}
