//! What each grammar's nodes mean to an outline.
//!
//! These are tables for a cursor to consult, because compiling a tree-sitter query takes longer
//! than the hook may run.

use super::entry::LONG_LINES;
use super::language::Language;

/// A callback longer than this is opened: it may be a test suite or a module's wrapper.
const CALLBACK_LINES: usize = 30;

/// The part that a node plays among the statements of a file, or the members of a type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shape {
    /// Never listed.
    Ignored,
    /// An attribute or decorator that belongs to the next node.
    Prefix,
    /// Folded with its neighbours into one entry.
    Import,
    /// Adds a keyword or decorators to the node inside it.
    Wrapper,
    /// Holds declarations that count as its siblings.
    Group,
    /// A compound statement, listed along with the definitions in it.
    Branch,
    /// A definition whose inside is not listed.
    Leaf,
    /// A definition whose members are listed.
    Container,
    /// Gives a name to a value, which may be a function or class.
    Binding,
    /// Anything else.
    Statement,
}

/// The shape of a node of this `kind`.
pub(super) fn shape(language: Language, kind: &str) -> Shape {
    match language {
        Language::Rust => rust(kind),
        Language::Python => python(kind),
        Language::Go => go(kind),
        Language::JavaScript | Language::TypeScript | Language::Tsx => ecmascript(kind),
        _ => declared(kind),
    }
}

/// Whether a language's outline is made from its symbols.
pub(super) fn is_declared(language: Language) -> bool {
    !language.is_ecmascript()
        && !matches!(language, Language::Rust | Language::Python | Language::Go)
}

/// Whether the statements of a JavaScript block of so many `lines` are listed.
pub(super) fn opens_block(lines: usize, is_argument: bool) -> bool {
    lines > if is_argument { CALLBACK_LINES } else { LONG_LINES }
}

/// The languages that are outlined from their symbols, which need only know what surrounds one.
fn declared(kind: &str) -> Shape {
    match kind {
        "annotation" | "marker_annotation" | "attribute" | "attribute_list" => Shape::Prefix,
        "template_declaration" | "declaration_command" | "linkage_specification" => Shape::Wrapper,
        _ => Shape::Statement,
    }
}

fn rust(kind: &str) -> Shape {
    match kind {
        "inner_attribute_item" | "empty_statement" | "shebang" => Shape::Ignored,
        "attribute_item" => Shape::Prefix,
        "use_declaration" | "extern_crate_declaration" => Shape::Import,
        "expression_statement" => Shape::Wrapper,
        "function_item" | "function_signature_item" | "struct_item" | "enum_item" => Shape::Leaf,
        "union_item" | "type_item" | "associated_type" => Shape::Leaf,
        "macro_definition" | "macro_invocation" => Shape::Leaf,
        "impl_item" | "trait_item" | "mod_item" | "foreign_mod_item" => Shape::Container,
        "const_item" | "static_item" => Shape::Binding,
        _ => Shape::Statement,
    }
}

fn python(kind: &str) -> Shape {
    match kind {
        "string" | "pass_statement" | "ellipsis" => Shape::Ignored,
        "decorator" => Shape::Prefix,
        "import_statement" | "import_from_statement" | "future_import_statement" => Shape::Import,
        "decorated_definition" | "expression_statement" => Shape::Wrapper,
        "block" | "elif_clause" | "else_clause" | "except_clause" => Shape::Group,
        "finally_clause" | "case_clause" => Shape::Group,
        "if_statement" | "try_statement" | "with_statement" | "match_statement" => Shape::Branch,
        "function_definition" => Shape::Leaf,
        "class_definition" => Shape::Container,
        "assignment" | "type_alias_statement" => Shape::Binding,
        _ => Shape::Statement,
    }
}

fn go(kind: &str) -> Shape {
    match kind {
        "package_clause" => Shape::Ignored,
        "import_declaration" => Shape::Import,
        "const_declaration" | "var_declaration" | "type_declaration" => Shape::Wrapper,
        "var_spec_list" => Shape::Group,
        "function_declaration" | "method_declaration" | "type_spec" | "type_alias" => Shape::Leaf,
        "const_spec" | "var_spec" => Shape::Binding,
        _ => Shape::Statement,
    }
}

fn ecmascript(kind: &str) -> Shape {
    match kind {
        "hash_bang_line" | "empty_statement" | "string" => Shape::Ignored,
        "decorator" => Shape::Prefix,
        "import_statement" | "import_alias" => Shape::Import,
        "export_statement" | "ambient_declaration" | "expression_statement" => Shape::Wrapper,
        "lexical_declaration" | "variable_declaration" => Shape::Wrapper,
        "function_declaration" | "generator_function_declaration" => Shape::Leaf,
        "function_signature" | "method_definition" | "method_signature" => Shape::Leaf,
        "abstract_method_signature" | "type_alias_declaration" | "enum_declaration" => Shape::Leaf,
        "class_declaration" | "abstract_class_declaration" | "class" => Shape::Container,
        "interface_declaration" | "internal_module" | "module" => Shape::Container,
        "variable_declarator" | "assignment_expression" | "pair" => Shape::Binding,
        "field_definition" | "public_field_definition" | "property_signature" => Shape::Binding,
        "shorthand_property_identifier" => Shape::Binding,
        _ => Shape::Statement,
    }
}
