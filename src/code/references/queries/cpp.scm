; Read after c.scm.
(namespace_identifier) @name
(qualified_identifier scope: (_) @path name: (_) @property) @member
(template_function name: (_) @inner) @same
(new_expression type: (_) @callee) @call
(this) @this

(class_specifier name: (type_identifier) @defines body: (_)) @class
(base_class_clause [(type_identifier) (qualified_identifier) (template_type)] @base)
(namespace_definition name: (namespace_identifier) @defines) @module
(function_definition declarator: (function_declarator declarator: (qualified_identifier scope: (_) @subject))) @impl
(function_definition declarator: (function_declarator declarator: (qualified_identifier name: (identifier) @defines))) @function
(lambda_expression) @block
