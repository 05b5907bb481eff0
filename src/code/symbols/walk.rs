//! Collecting symbols from a syntax tree, and keeping a syntax error to its own region.

use std::ops::{Range, RangeInclusive};

use tree_sitter::{Node, Tree};

use super::names::{self, Name};
use super::{Symbol, SymbolKind, kinds, visibility};
use crate::code::entry::Kind;
use crate::code::language::Language;
use crate::code::outline::indentation;
use crate::code::shapes::Shape;
use crate::code::skim::Skim;
use crate::code::source::{Source, code_children, is_comment};

/// Nodes deeper than this are not looked at, which bounds the recursion.
const MAX_NESTING: usize = 200;

/// The symbols in the tree of a whole file.
pub(super) fn file(source: Source, tree: &Tree) -> Vec<Symbol> {
    let mut symbols = Vec::new();
    // These cannot be parsed a block at a time, or do not indent their blocks.
    let divisible = !source.language.is_c_family() && source.language != Language::Php;
    let scope = Scope { parent: None, is_local: false, is_value: false, divisible, nesting: 0 };
    let mut walker = Walker { source, symbols: &mut symbols, previous: None };
    let root = tree.root_node();
    if !(root.is_error() && walker.divide(1..=source.lines.count(), scope)) {
        walker.children(root, None, scope);
    }
    symbols
}

#[derive(Clone, Copy)]
struct Scope {
    parent: Option<usize>,
    /// Variables here are temporary.
    is_local: bool,
    /// The node is the function or class that its parent has just named.
    is_value: bool,
    /// A region with an error may be parsed again block by block.
    divisible: bool,
    nesting: usize,
}

/// A definition with what surrounds it: attributes before, and keywords such as `export`.
#[derive(Clone, Copy)]
struct Extent<'t> {
    first: Node<'t>,
    outer: Node<'t>,
    /// The code before it, where its comments cannot be.
    after: Option<Node<'t>>,
}

struct Walker<'a, 't> {
    source: Source<'a>,
    symbols: &'a mut Vec<Symbol>,
    /// The last node that was passed in full.
    previous: Option<Node<'t>>,
}

impl<'t> Walker<'_, 't> {
    /// Visits the children of `parent`, which take the extent of a `wrapper`.
    fn children(&mut self, parent: Node<'t>, wrapper: Option<Extent<'t>>, scope: Scope) {
        if scope.nesting > MAX_NESTING || parent.child_count() == 0 {
            return;
        }
        let scope = Scope { nesting: scope.nesting + 1, ..scope };
        let mut prefix = None;
        for node in parent.children(&mut parent.walk()).filter(|&node| !is_comment(node)) {
            let own = Extent { first: node, outer: node, after: self.previous };
            if node.is_named() && self.source.shape(node) == Shape::Prefix {
                prefix.get_or_insert(own);
            } else if node.is_named() {
                let extent = prefix.take().map_or(own, |prefix| Extent { outer: node, ..prefix });
                self.visit(node, wrapper.unwrap_or(extent), scope);
            } else {
                prefix = None;
            }
            self.previous = Some(node);
        }
    }

    fn visit(&mut self, node: Node<'t>, extent: Extent<'t>, mut scope: Scope) {
        let source = self.source;
        if node.has_error() && scope.divisible && !scope.is_local {
            let first = source.comment_start(source.first_line(extent.first), self.taken(extent));
            let is_definition = node.is_error() || kinds::of(source, node).is_some();
            let stands_alone = scope.parent.is_none() || !source.language.is_ecmascript();
            if is_definition && stands_alone && self.divide(first..=source.last_line(node), scope) {
                return;
            }
        }
        let is_named_already = std::mem::take(&mut scope.is_value)
            && matches!(node.kind(), "class" | "function_expression" | "generator_function");
        let kind = kinds::of(source, node)
            .filter(|&kind| !is_named_already && self.is_listed(node, kind, scope));
        if let Some(kind) = kind {
            for name in names::of(source, node, kind) {
                let symbol = self.symbol(node, extent, kind, name, scope.parent);
                // In `typedef struct a { … } a;` there is one type to ask for.
                let repeats =
                    |parent: &Symbol| parent.kind == SymbolKind::Type && parent.name == symbol.name;
                if !(kind.is_type() && self.parent(scope.parent).is_some_and(repeats)) {
                    self.symbols.push(symbol);
                    scope.is_value = true;
                }
            }
            if scope.is_value {
                scope.parent = self.symbols.len().checked_sub(1);
            }
            scope.is_local = kind.is_callable() || scope.is_local && kind.is_value();
        }
        scope.is_local |= kinds::hides_values(source.language, node.kind());
        let wrapper = (kind.is_none() && self.wraps_one(node)).then_some(extent);
        self.children(node, wrapper, scope);
    }

    fn is_listed(&self, node: Node, kind: SymbolKind, scope: Scope) -> bool {
        let is_temporary = kind == SymbolKind::Variable
            || kind.is_value() && self.source.language != Language::Rust;
        // In a C function, `Lock guard(mutex);` reads as a prototype.
        !(scope.is_local && (is_temporary || node.kind() == "declaration"))
    }

    /// Whether `node` only adds keywords or decorators to one definition.
    fn wraps_one(&self, node: Node) -> bool {
        let is_part = |part: &Node| {
            self.source.shape(*part) == Shape::Wrapper || kinds::of(self.source, *part).is_some()
        };
        let is_group = self.source.language == Language::Go
            && node.child(1).is_some_and(|part| part.kind() == "(");
        self.source.shape(node) == Shape::Wrapper
            && !is_group
            && code_children(node).into_iter().filter(is_part).count() == 1
    }

    /// Parses each block in `range` alone, if indentation shows several: recovery from an error
    /// can swallow the definitions that follow it.
    fn divide(&mut self, range: RangeInclusive<usize>, scope: Scope) -> bool {
        let Source { language, lines, .. } = self.source;
        let blocks = indentation::spans(lines, range);
        if !scope.divisible || blocks.len() < 2 {
            return false;
        }
        for block in blocks {
            let skim =
                &Skim::window(lines, lines.start(*block.start()), lines.start(block.end() + 1));
            let Some(tree) = language.parse(&skim.text) else { continue };
            let source = Source { language, lines, skim };
            // Each division costs a parse, so only a file's blocks and their members are divided.
            let scope = Scope {
                divisible: scope.nesting < MAX_NESTING / 4,
                nesting: scope.nesting + MAX_NESTING / 4,
                ..scope
            };
            Walker { source, symbols: self.symbols, previous: None }.children(
                tree.root_node(),
                None,
                scope,
            );
        }
        true
    }

    fn parent(&self, index: Option<usize>) -> Option<&Symbol> {
        self.symbols.get(index?)
    }

    /// The last line before `extent` that holds code.
    fn taken(&self, extent: Extent) -> usize {
        let Source { lines, skim, .. } = self.source;
        let before = lines.number_at(skim.original(0)) - 1;
        extent
            .after
            .map_or(before, |node| lines.number_at(self.trimmed_end(node).saturating_sub(1)))
    }

    fn trimmed_end(&self, node: Node) -> usize {
        self.source.lines.slice(0, self.source.end(node)).trim_end().len()
    }

    fn bytes(&self, extent: Extent) -> Range<usize> {
        let Source { language, lines, .. } = self.source;
        let (mut start, mut end) =
            (self.source.start(extent.first), self.trimmed_end(extent.outer));
        let line = lines.number_at(start);
        let first = self.source.comment_start(line, self.taken(extent));
        let above = lines.slice(lines.start(first), start).trim_start();
        if first < line || self.taken(extent) < line && above.starts_with("/*") {
            start -= above.len();
        }
        // These grammars leave the semicolon of a type or member outside it.
        let is_terminated = language.is_c_family() || language.is_ecmascript();
        if is_terminated && extent.outer.kind() != "variable_declarator" {
            end += usize::from(lines.slice(end, end + 1) == ";");
        }
        start..end.max(start)
    }

    fn symbol(
        &self,
        node: Node,
        extent: Extent,
        kind: SymbolKind,
        name: Name,
        parent: Option<usize>,
    ) -> Symbol {
        let Source { language, lines, .. } = self.source;
        let enclosing = self.parent(parent);
        let is_member = |of: &&Symbol| {
            of.kind.is_type() || of.kind == SymbolKind::Module && language == Language::Ruby
        };
        let owner = name.owner.or_else(|| {
            let of = enclosing.filter(is_member)?;
            let is_extension = of.kind == SymbolKind::Impl
                || node.kind() != "companion_object" && of.name == "Companion";
            if is_extension { of.owner.clone() } else { Some(of.name.clone()) }
        });
        let is_bound = language.is_ecmascript() && !kind.is_value();
        let body = kinds::body(kinds::bound_value(node).filter(|_| is_bound).unwrap_or(node));
        let is_brief = kind.is_value()
            || body.is_none() && !matches!(kind, SymbolKind::Function | SymbolKind::Method);
        let label = if is_brief { Kind::Value } else { Kind::Definition };
        let modifiers = lines.slice(self.source.start(extent.first), name.at);
        let bytes = self.bytes(extent);
        let is_bodiless =
            body.is_none() && language != Language::Ruby && node.kind() != "function_definition";
        let mut symbol = Symbol {
            kind: refined(kind, &name.text, owner.is_some()),
            name: name.text,
            parent,
            owner,
            first_line: lines.number_at(bytes.start),
            name_line: lines.number_at(name.at),
            last_line: lines.number_at(bytes.end.saturating_sub(1).max(bytes.start)),
            bytes,
            signature: self.source.signature(extent.outer, node, body, label),
            exported: false,
            declaration: is_bodiless
                && matches!(kind, SymbolKind::Function | SymbolKind::Method | SymbolKind::Module)
                && !node.kind().contains("namespace")
                || kind == SymbolKind::Variable && modifiers.starts_with("extern "),
        };
        symbol.exported = visibility::is_exported(language, &symbol, modifiers, enclosing);
        symbol
    }
}

/// What a definition is, given its name and whether it belongs to a type.
fn refined(kind: SymbolKind, name: &str, is_owned: bool) -> SymbolKind {
    match kind {
        SymbolKind::Function if is_owned => SymbolKind::Method,
        SymbolKind::Variable if is_owned => SymbolKind::Field,
        SymbolKind::Variable if !name.contains(char::is_lowercase) => SymbolKind::Constant,
        _ => kind,
    }
}
