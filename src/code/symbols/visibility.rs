//! Whether a symbol is offered to other modules, by each language's rules or conventions.

use super::{Symbol, SymbolKind};
use crate::code::language::Language;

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
                || inherits && in_public
                || has(&["pub", "public", "protected", "open"])
        }
    }
}
