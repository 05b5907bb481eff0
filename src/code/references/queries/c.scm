[(identifier) (type_identifier) (field_identifier)] @name
(field_expression argument: (_) @object field: (_) @property) @member
(call_expression function: (_) @callee) @call

(struct_specifier name: (type_identifier) @defines body: (_)) @class
(function_definition declarator: [
  (function_declarator declarator: [(identifier) (field_identifier)] @defines)
  (pointer_declarator declarator: (function_declarator declarator: [(identifier) (field_identifier)] @defines))]) @function
(function_definition) @function
(preproc_function_def name: (_) @defines) @function
(compound_statement) @block
(declaration declarator: (function_declarator) @block)

(parameter_declaration declarator: [(identifier) @binds (pointer_declarator declarator: (identifier) @binds)])
(init_declarator declarator: [(identifier) @binds (pointer_declarator declarator: (identifier) @binds)])
(function_declarator declarator: (parenthesized_declarator (pointer_declarator declarator: (identifier) @binds)))

(preproc_include path: (_) @from)
