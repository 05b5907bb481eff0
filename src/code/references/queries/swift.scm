[(simple_identifier) (type_identifier)] @name
(value_argument_label (simple_identifier) @ignore)
(navigation_expression target: (_) @object suffix: (navigation_suffix suffix: (simple_identifier) @property)) @member
(call_expression . (_) @callee) @call
(user_type . (type_identifier) @inner .) @same
(self_expression) @this
(super_expression) @super

(class_declaration name: (type_identifier) @defines) @class
(class_declaration name: (user_type) @subject) @impl
(protocol_declaration name: (type_identifier) @defines) @interface
(inheritance_specifier inherits_from: (_) @base)
[(function_declaration name: (simple_identifier) @defines) (protocol_function_declaration name: (simple_identifier) @defines)] @function
[(init_declaration) (lambda_literal)] @block

(parameter name: (simple_identifier) @binds)
(property_declaration name: (pattern (simple_identifier) @binds))

(import_declaration (identifier) @from)
