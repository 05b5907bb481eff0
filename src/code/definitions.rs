//! Finding the definitions in source code, by walking its syntax tree.

use std::ops::RangeInclusive;

use tree_sitter::{Node, Tree};

use super::entry::{Entry, HINT_CHARS, Kind, LONG_LINES, MAX_DEPTH, one_line};
use super::language::Language;
use super::lines::Lines;
use super::outline::indentation;
use super::shapes::{self, Shape, opens_block};
use super::skim::{Keep, Skim};
use super::source::{Source, code_children};

/// How many wrappers, branches or sub-expressions are followed.
const MAX_NESTING: usize = 40;

/// The definitions in a text, or `None` if it is too large or tangled to parse.
pub(super) fn extract(language: Language, lines: &Lines) -> Option<Vec<Entry>> {
    from_skim(language, lines).or_else(|| from_full_parse(language, lines))
}

/// The quick way, which gives up at any sign of an error.
pub(super) fn from_skim(language: Language, lines: &Lines) -> Option<Vec<Entry>> {
    let skim = Skim::of(language, lines, Keep::Outermost)?;
    let tree = language.parse(&skim.text).filter(|tree| !tree.root_node().has_error())?;
    Some(walk(Source { language, lines, skim: &skim }, &tree, false))
}

/// The plain way, which gives the same entries for valid code.
pub(super) fn from_full_parse(language: Language, lines: &Lines) -> Option<Vec<Entry>> {
    let tree = language.parse(lines.text())?;
    if tree.root_node().is_error() {
        return Some(block_by_block(language, lines, 1..=lines.count()));
    }
    let skim = &Skim::window(lines, 0, lines.text().len());
    Some(walk(Source { language, lines, skim }, &tree, false))
}

/// Parses each unindented block of `range` alone, so that a mistake cannot reach its neighbours.
fn block_by_block(language: Language, lines: &Lines, range: RangeInclusive<usize>) -> Vec<Entry> {
    let guesses = indentation::entries(lines, range, 0);
    let mut entries = Vec::new();
    for family in guesses.chunk_by(|_, next| next.depth > 0) {
        let Some(block) = family.first() else { continue };
        let (start, end) = (lines.start(block.first_line), lines.start(block.last_line + 1));
        let skim = &Skim::window(lines, start, end);
        match language.parse(&skim.text).filter(|tree| !tree.root_node().is_error()) {
            Some(tree) => entries.extend(walk(Source { language, lines, skim }, &tree, true)),
            None => entries.extend_from_slice(family),
        }
    }
    entries
}

fn walk(source: Source, tree: &Tree, is_block: bool) -> Vec<Entry> {
    let taken = source.lines.number_at(source.skim.original(0)) - 1;
    let mut walker = Walker { source, is_block, entries: Vec::new(), taken };
    walker.members(tree.root_node(), Scope { depth: 0, nesting: 0, lists: Lists::Everything });
    walker.entries
}

/// Which kinds of entry a scope lists.
#[derive(Clone, Copy, PartialEq)]
enum Lists {
    Everything,
    DefinitionsAndValues,
    Definitions,
}

#[derive(Clone, Copy)]
struct Scope {
    depth: usize,
    nesting: usize,
    lists: Lists,
}

/// The braces or suite at the heart of a declaration.
#[derive(Clone, Copy)]
struct Body<'t> {
    node: Node<'t>,
    /// It belongs to a function, class or type, and not to data or control flow.
    defines: bool,
    /// Its function is passed to a call or stands in parentheses.
    is_argument: bool,
}

struct Walker<'a> {
    source: Source<'a>,
    /// The tree is of one block, parsed alone.
    is_block: bool,
    entries: Vec<Entry>,
    /// The last line known to hold code, above which no comment is claimed.
    taken: usize,
}

impl Walker<'_> {
    fn members(&mut self, parent: Node, scope: Scope) {
        if scope.depth > MAX_DEPTH || scope.nesting > MAX_NESTING {
            return;
        }
        let scope = Scope { nesting: scope.nesting + 1, ..scope };
        let mut prefix = None;
        for node in code_children(parent) {
            if self.source.shape(node) == Shape::Prefix {
                prefix.get_or_insert(node);
                continue;
            }
            self.member(prefix.take().unwrap_or(node), node, scope);
            self.taken = self.source.last_line(node);
        }
    }

    /// Lists `outer`, whose range starts at `opening`.
    fn member(&mut self, opening: Node, outer: Node, scope: Scope) {
        let (node, shape) = self.unwrap(outer);
        match shape {
            Shape::Ignored => return,
            Shape::Group => return self.members(node, scope),
            _ => {}
        }
        let last = self.source.last_line(outer);
        let first =
            self.source.comment_start(self.source.first_line(opening), self.taken).min(last);
        if outer.has_error() {
            // Recovery can swallow the neighbours of a mistake, which indentation still tells apart.
            let blocks = indentation::entries(self.source.lines, first..=last, scope.depth);
            if outer.is_error() || blocks.iter().filter(|b| b.depth == scope.depth).count() > 1 {
                let Source { language, lines, .. } = self.source;
                return self.entries.extend(if scope.depth == 0 && !self.is_block {
                    block_by_block(language, lines, first..=last)
                } else {
                    blocks
                });
            }
        }
        let body = self.body(node, shape);
        let kind = match shape {
            Shape::Import => Kind::Imports,
            Shape::Leaf | Shape::Container => Kind::Definition,
            _ if body.is_some_and(|body| body.defines) => Kind::Definition,
            Shape::Binding if self.source.is_require(node) => Kind::Imports,
            Shape::Binding => Kind::Value,
            _ => Kind::Text,
        };
        let index = self.entries.len();
        let listed = match scope.lists {
            Lists::Everything => true,
            Lists::DefinitionsAndValues => matches!(kind, Kind::Definition | Kind::Value),
            // A test's steps, such as `await waitFor(() => …)`, define nothing.
            Lists::Definitions => kind == Kind::Definition && node.kind() != "await_expression",
        };
        self.taken = self.source.first_line(outer);
        if let Some(body) = body
            && let Some(lists) = self.opens(body, shape)
        {
            self.members(body.node, Scope { depth: scope.depth + 1, lists, ..scope });
        }
        let has_members = self.entries.len() > index;
        if listed || has_members {
            let mut entry = Entry::new(kind, scope.depth, first..=last, "imports");
            if kind != Kind::Imports {
                entry.signature =
                    self.source.signature(outer, node, body.map(|body| body.node), kind);
                entry.name = self
                    .source
                    .name(node)
                    .unwrap_or_else(|| one_line(&entry.signature, HINT_CHARS / 2));
            }
            if has_members {
                self.entries.insert(index, entry);
            } else {
                entry.fold_into(&mut self.entries);
            }
        }
        if shape == Shape::Branch {
            self.members(node, Scope { lists: Lists::DefinitionsAndValues, ..scope });
        }
    }

    /// The declaration inside keywords and decorators. A wrapper of several is a group.
    fn unwrap<'t>(&self, mut node: Node<'t>) -> (Node<'t>, Shape) {
        for _ in 0..MAX_NESTING {
            let shape = self.source.shape(node);
            if shape != Shape::Wrapper {
                return (node, shape);
            }
            if node.child_by_field_name("source").is_some() {
                return (node, Shape::Import);
            }
            let mut inside = code_children(node);
            inside.retain(|&child| self.source.shape(child) != Shape::Prefix);
            match inside.as_slice() {
                [only] => node = *only,
                _ => return (node, Shape::Group),
            }
        }
        (node, Shape::Statement)
    }

    /// In JavaScript, follows the longest part of each expression down to a pair of braces.
    fn body<'t>(&self, mut node: Node<'t>, shape: Shape) -> Option<Body<'t>> {
        let mut defines = matches!(shape, Shape::Leaf | Shape::Container);
        if !self.source.language.is_ecmascript() {
            let node = node.child_by_field_name("body").filter(|_| defines)?;
            return Some(Body { node, defines, is_argument: false });
        }
        let (mut parent, mut grandparent) = ("", "");
        for _ in 0..MAX_NESTING {
            let kind = node.kind();
            let is_braces =
                matches!(kind, "statement_block" | "object" | "object_type" | "switch_body")
                    || kind.ends_with("_body");
            // `const double = x => x * 2` defines a function, while `list.map(x => x * 2)` does not.
            let is_bound = parent == "arrow_function"
                && shapes::shape(self.source.language, grandparent) == Shape::Binding;
            if is_braces || is_bound {
                let is_argument = matches!(grandparent, "arguments" | "parenthesized_expression");
                defines |= is_bound
                    || parent == "class"
                    || parent.contains("function") && (shape == Shape::Binding || is_argument);
                return Some(Body { node, defines, is_argument });
            }
            if kind == "array" || shape == Shape::Import {
                return None;
            }
            let named = ["body", "value", "right"].iter().find_map(|f| node.child_by_field_name(f));
            let longest =
                || code_children(node).into_iter().max_by_key(|&n| self.source.text(n).len());
            node = named.or_else(longest)?;
            (parent, grandparent) = (kind, parent);
        }
        None
    }

    /// What is listed of the inside of `body`, if anything.
    fn opens(&self, body: Body, shape: Shape) -> Option<Lists> {
        let length = self.source.last_line(body.node) + 1 - self.source.first_line(body.node);
        match body.node.kind() {
            _ if shape == Shape::Container => Some(Lists::Everything),
            "class_body" => Some(Lists::Everything),
            "object" | "statement_block" if length > LONG_LINES => Some(Lists::Everything),
            "object" if length > 1 => Some(Lists::Definitions),
            "statement_block" if opens_block(length, body.is_argument) => Some(Lists::Definitions),
            _ => None,
        }
    }
}
