//! The outline of code from its symbols, with what lies between them read by indentation.

use std::ops::RangeInclusive;

use super::indentation;
use crate::code::entry::{Entry, Kind, MAX_DEPTH};
use crate::code::language::Language;
use crate::code::lines::Lines;
use crate::code::symbols::{self, Symbol, SymbolKind};

/// How the lines that bring in other code start.
const IMPORTS: [&str; 7] =
    ["import ", "#include", "using ", "use ", "require", "package ", "source "];

/// The types, functions and values of a file. Empty if it has none.
pub(super) fn entries(language: Language, lines: &Lines) -> Vec<Entry> {
    let mut entries = Vec::new();
    // For each symbol, the depth at which its members are listed, if they are.
    let mut depths: Vec<Option<usize>> = Vec::new();
    let mut covered = 0;
    for symbol in symbols::outermost(language, lines) {
        let depth = symbol.parent.map_or(Some(0), |parent| depths.get(parent).copied().flatten());
        let depth = depth.filter(|&depth| depth <= MAX_DEPTH && symbol.kind != SymbolKind::Variant);
        depths.push(depth.filter(|_| !symbol.kind.is_callable()).map(|depth| depth + 1));
        let Some(depth) = depth else { continue };
        between(lines, covered + 1..=symbol.first_line - 1, &mut entries);
        covered = covered.max(symbol.last_line);
        entries.push(entry(symbol, depth));
    }
    if covered > 0 {
        between(lines, covered + 1..=lines.count(), &mut entries);
    }
    entries
}

fn entry(symbol: Symbol, depth: usize) -> Entry {
    let kind = if symbol.kind.is_value() { Kind::Value } else { Kind::Definition };
    let Symbol { first_line, last_line, name, signature, .. } = symbol;
    Entry { kind, depth, first_line, last_line, bytes: None, name, signature }
}

/// Lists the imports, the statements and whatever the grammar could not read.
fn between(lines: &Lines, range: RangeInclusive<usize>, entries: &mut Vec<Entry>) {
    for mut entry in indentation::entries(lines, range, 0) {
        if entry.kind == Kind::Text && IMPORTS.iter().any(|word| entry.signature.starts_with(word))
        {
            entry = Entry::new(
                Kind::Imports,
                entry.depth,
                entry.first_line..=entry.last_line,
                "imports",
            );
        }
        entry.fold_into(entries);
    }
}
