; What JavaScript and TypeScript share.
[(identifier) (property_identifier) (private_property_identifier) (shorthand_property_identifier) (shorthand_property_identifier_pattern)] @name
(pair key: (property_identifier) @ignore)
(pair_pattern key: (property_identifier) @property)
(member_expression object: (_) @object property: (_) @property) @member
(call_expression function: (_) @callee) @call
(new_expression constructor: (_) @callee) @call
(parenthesized_expression . (_) @inner .) @same
(this) @this
(super) @super
[(string) (template_string) (array) (regex)] @literal

(class_declaration name: (_) @defines) @class
(class) @class
[(function_declaration name: (_) @defines) (generator_function_declaration name: (_) @defines) (method_definition name: (_) @defines)] @function
[(function_declaration) (function_expression) (generator_function) (generator_function_declaration) (object)] @detached
[(arrow_function) (statement_block) (for_statement) (for_in_statement) (catch_clause)] @block

(variable_declarator name: (identifier) @binds value: (_) @value)
(variable_declarator name: (identifier) @binds)
(function_expression name: (identifier) @binds)
(arrow_function parameter: (identifier) @binds)
(catch_clause parameter: (identifier) @binds)
(for_in_statement left: (identifier) @binds)
(shorthand_property_identifier_pattern) @property
(shorthand_property_identifier_pattern) @binds @value @assigned
[(pair_pattern value: (identifier) @binds) (array_pattern (identifier) @binds) (rest_pattern (identifier) @binds) (assignment_pattern left: (identifier) @binds)]

(import_statement (import_clause (identifier) @default) source: (_) @from)
(import_statement (import_clause (namespace_import (identifier) @alias)) source: (_) @from)
(import_statement (import_clause (named_imports (import_specifier name: (_) @imported alias: (_)? @alias))) source: (_) @from)
(import_statement . source: (_) @from)
(export_statement (export_clause (export_specifier name: (_) @imported alias: (_)? @alias)) source: (_) @from)
(export_statement (export_clause (export_specifier name: (_) @imported alias: (_)? @alias)) !source)
(export_statement "*" @star source: (_) @from)
(export_statement (namespace_export (identifier) @alias) source: (_) @from)
(export_statement "default" @alias value: (identifier) @imported)
(export_statement "default" @alias declaration: (_ name: (_) @exported))
(variable_declarator name: (identifier) @alias value: (call_expression function: (identifier) @_f arguments: (arguments (string) @from)) (#eq? @_f "require"))
(variable_declarator name: (object_pattern [(shorthand_property_identifier_pattern) @imported (pair_pattern key: (_) @imported value: (identifier) @alias)]) value: (call_expression function: (identifier) @_f arguments: (arguments (string) @from)) (#eq? @_f "require"))
