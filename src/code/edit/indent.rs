//! Moving new source to the depth of the definition that it replaces or joins.

use std::ops::Range;

use tree_sitter::Node;

use super::syntax::visit;
use crate::code::language::Language;

/// The lines of `source` as they must be when the first is written after `margin`.
pub fn place(language: Language, source: &str, margin: &str) -> Vec<String> {
    let blank: usize =
        source.split_inclusive('\n').take_while(|it| it.trim().is_empty()).map(str::len).sum();
    let source = source.get(blank..).unwrap_or_default().trim_end();
    let body = source.trim_start();
    let own = source.strip_suffix(body).unwrap_or_default();
    let literals = if own == margin { Vec::new() } else { literals(language, body) };
    let mut offset = 0;
    let lines = body.split_inclusive('\n').map(|line| {
        let start = offset;
        offset += line.len();
        let earlier = literals.partition_point(|literal| literal.start < start);
        let in_literal = literals.get(earlier.wrapping_sub(1)).is_some_and(|it| start < it.end);
        let line = line.trim_end_matches(['\r', '\n']);
        (line, start > 0 && !in_literal && !line.trim().is_empty())
    });
    let lines: Vec<(&str, bool)> = lines.collect();

    // A copy that starts at the first token has only its first line out of place.
    let movable = lines.iter().filter(|(_, moves)| *moves);
    let depth = |line: &str| line.len() - line.trim_start().len();
    let shallowest = movable.map(|(line, _)| *line).min_by_key(|line| depth(line));
    let is_placed = shallowest.filter(|_| own.is_empty()).is_some_and(|line| {
        let is_body = language == Language::Python
            && !body.starts_with(['@', '#'])
            && !line.trim_start().starts_with([')', ']', '}']);
        depth(line) >= margin.len() + usize::from(is_body)
    });
    let moved = |&(line, moves): &(&str, bool)| match line.strip_prefix(own) {
        Some(rest) if moves && !is_placed => [margin, rest].concat(),
        _ => line.to_owned(),
    };
    lines.iter().map(moved).collect()
}

/// Where the strings are, in order. Indenting their lines would change their values.
fn literals(language: Language, source: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let Some(tree) = language.parse(source) else { return found };
    visit(&tree, |node| {
        let kind = node.kind();
        let is_heredoc = kind.starts_with("heredoc") || kind == "nowdoc";
        let is_string =
            kind.contains("string") && !matches!(kind, "concatenated_string" | "chained_string");
        if is_heredoc {
            found.push(node.start_byte().saturating_sub(1)..node.end_byte());
        } else if is_string && !is_docstring(language, node) {
            found.push(node.byte_range());
        }
        !is_heredoc && !is_string
    });
    found
}

fn is_docstring(language: Language, string: Node) -> bool {
    language == Language::Python
        && string.parent().is_some_and(|it| matches!(it.kind(), "expression_statement" | "block"))
}
