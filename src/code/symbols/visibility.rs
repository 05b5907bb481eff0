//! Whether a symbol is offered to other modules, by each language's rules or conventions.

use std::collections::HashSet;

use tree_sitter::Node;

use super::{Symbol, SymbolKind};
use crate::code::language::Language;
use crate::code::source::{Source, code_children};

/// `modifiers` is the text of the definition up to its name.
pub(super) fn is_exported(
    language: Language,
    symbol: &Symbol,
    modifiers: &str,
    parent: Option<&Symbol>,
) -> bool {
    let has = |wanted: &[&str]| {
        modifiers
            .split(|c: char| !c.is_alphanumeric() && c != '_')
            .any(|word| wanted.contains(&word))
    };
    if parent.is_some_and(|parent| parent.kind.is_callable()) {
        return false;
    }
    let name = symbol.name.as_str();
    let in_public =
        parent.is_some_and(|parent| parent.exported) && !has(&["private", "fileprivate"]);
    // These have no modifiers of their own.
    let inherits = symbol.kind == SymbolKind::Variant
        || parent.is_some_and(|parent| {
            parent.kind == SymbolKind::Interface
                || parent.kind == SymbolKind::Impl && parent.name.contains(" for ")
        });
    match language {
        Language::Python => !name.starts_with('_') || name.ends_with("__"),
        Language::Go => name.starts_with(char::is_uppercase),
        Language::JavaScript | Language::TypeScript | Language::Tsx => {
            has(&["export", "exports", "declare"])
                || modifiers.trim() == "module."
                || in_public && !name.starts_with('#')
        }
        Language::C | Language::Cpp => symbol.owner.is_some() || !has(&["static"]),
        Language::Php | Language::Kotlin | Language::Ruby | Language::Shell => !has(&["private"]),
        Language::Rust if symbol.kind == SymbolKind::Macro => has(&["macro_export"]),
        Language::Rust | Language::Java | Language::CSharp | Language::Swift => {
            symbol.kind == SymbolKind::Impl
                || symbol.kind == SymbolKind::Module && language == Language::CSharp
                || inherits && in_public
                || has(&["pub", "public", "protected", "open"])
        }
    }
}

/// Marks what JavaScript exports away from its own keyword: `export { a }`, `export default a`
/// and `export const a = 1, b = 2`.
pub(super) fn mark_exports(source: Source, root: Node, symbols: &mut [Symbol]) {
    let is_local_export = |node: &Node| {
        node.kind() == "export_statement" && node.child_by_field_name("source").is_none()
    };
    let parts = code_children(root).into_iter().filter(is_local_export).flat_map(code_children);
    let names: HashSet<&str> = parts
        .flat_map(|part| match part.kind() {
            "identifier" => vec![part],
            _ => code_children(part)
                .iter()
                .filter_map(|item| item.child_by_field_name("name"))
                .collect(),
        })
        .map(|name| source.text(name))
        .collect();
    let mut marked = Vec::with_capacity(symbols.len());
    for symbol in symbols {
        let is_public = !symbol.name.starts_with('#') && !symbol.signature.starts_with("private ");
        let is_marked = match symbol.parent {
            None => names.contains(symbol.name.as_str()),
            Some(parent) => marked.get(parent) == Some(&true) && is_public,
        };
        symbol.exported |= is_marked;
        marked.push(is_marked && !symbol.kind.is_callable());
    }
}
