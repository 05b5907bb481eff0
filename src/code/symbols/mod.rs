//! Every definition in a file that can be asked for by name, with its exact range.

mod describe;
mod kinds;
mod names;
#[cfg(test)]
mod tests;
mod visibility;
mod walk;

use std::ops::Range;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::language::Language;
use super::lines::Lines;
use super::skim::{Keep, Skim};
use super::source::Source;

/// What a symbol is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum SymbolKind {
    /// A function that belongs to no type.
    Function,
    /// A function of a type, including a constructor or operator.
    Method,
    /// A class, record or singleton object.
    Class,
    /// A struct or union.
    Struct,
    /// An interface, trait or protocol.
    Interface,
    /// An enumeration.
    Enum,
    /// A case of an enumeration.
    Variant,
    /// An alias or other named type.
    Type,
    /// A module or namespace.
    Module,
    /// A macro.
    Macro,
    /// A value that is declared constant, or named in capitals.
    Constant,
    /// Any other value outside types and functions.
    Variable,
    /// A field or property of a type.
    Field,
    /// Rust's `impl` or Swift's `extension`, named by its header.
    Impl,
    /// A JavaScript test or suite, named by its title, or a GoogleTest case.
    Test,
}

impl SymbolKind {
    /// Whether it holds statements.
    pub fn is_callable(self) -> bool {
        matches!(self, Self::Function | Self::Method | Self::Test)
    }

    /// Whether it names a value.
    pub fn is_value(self) -> bool {
        matches!(self, Self::Constant | Self::Variable | Self::Field | Self::Variant)
    }

    /// Whether the functions in it are methods.
    pub fn is_type(self) -> bool {
        matches!(
            self,
            Self::Class | Self::Struct | Self::Interface | Self::Enum | Self::Type | Self::Impl
        )
    }
}

/// A definition. Lines are one-based and inclusive.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Symbol {
    /// Its own name, unqualified. Overloads share one.
    pub name: String,
    /// What it is.
    pub kind: SymbolKind,
    /// The index, in the same list, of the symbol that encloses it.
    pub parent: Option<usize>,
    /// The type that it belongs to, even if it is written outside that type.
    pub owner: Option<String>,
    /// Includes decorators, attributes and the comment directly above.
    pub first_line: usize,
    /// The line of its name.
    pub name_line: usize,
    /// The line of its last token.
    pub last_line: usize,
    /// From its first comment or token to its last token, without indentation or line ending.
    /// Names that one statement declares, as in `int a, b;`, share a range.
    pub bytes: Range<usize>,
    /// Its declaration on one line, with `…` where that was cut.
    pub signature: String,
    /// Whether the language's rules or conventions offer it to other modules.
    pub exported: bool,
    /// It only announces a definition: a prototype, an overload's signature or an abstract method.
    pub declaration: bool,
}

/// The symbols of `text` in order, each after its parent. `path` only tells the language.
/// Empty without a grammar, or if the text is too large or tangled to parse.
pub fn symbols(path: &Path, text: &str) -> Vec<Symbol> {
    let Some(language) = Language::of(path, text) else { return Vec::new() };
    let lines = &Lines::new(text);
    // Python's skim keeps nested definitions, and C has none.
    if matches!(language, Language::Python | Language::C) {
        return outermost(language, lines);
    }
    let (whole, is_valid) = from_full_parse(language, lines);
    if is_valid {
        return whole;
    }
    // Most errors are in function bodies, where a skim leaves them behind.
    let count = |found: &[Symbol]| found.iter().filter(|symbol| !symbol.kind.is_value()).count();
    let is_better =
        |skimmed: &Vec<Symbol>| language == Language::Cpp || count(skimmed) > count(&whole);
    from_skim(language, lines).filter(is_better).unwrap_or(whole)
}

/// Quicker than [`symbols`], but may leave out what is defined inside functions.
pub(super) fn outermost(language: Language, lines: &Lines) -> Vec<Symbol> {
    from_skim(language, lines).unwrap_or_else(|| from_full_parse(language, lines).0)
}

fn from_skim(language: Language, lines: &Lines) -> Option<Vec<Symbol>> {
    let skim = &Skim::of(language, lines, Keep::Nested)?;
    let tree = language.parse(&skim.text)?;
    // Macros leave errors in most C, and fewer once the bodies are gone.
    (language.is_c_family() || !tree.root_node().has_error())
        .then(|| walk::file(Source { language, lines, skim }, &tree))
}

/// The symbols of the whole text, and whether it is free of errors.
fn from_full_parse(language: Language, lines: &Lines) -> (Vec<Symbol>, bool) {
    let skim = &Skim::window(lines, lines.start(1), lines.text().len());
    let Some(tree) = language.parse(&skim.text) else { return (Vec::new(), false) };
    (walk::file(Source { language, lines, skim }, &tree), !tree.root_node().has_error())
}
