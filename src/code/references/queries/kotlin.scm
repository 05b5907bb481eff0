(identifier) @name
(navigation_expression . (_) @object (identifier) @property .) @member
(call_expression . (_) @callee) @call
(user_type . (identifier) @inner .) @same
(this_expression) @this
(super_expression) @super

[(class_declaration name: (_) @defines) (object_declaration name: (_) @defines)] @class
(object_literal) @class
(delegation_specifier [(user_type) @base (constructor_invocation (user_type) @base)])
(function_declaration name: (_) @defines) @function
(block) @block
(lambda_literal) @detached

(parameter (identifier) @binds (user_type)? @type)
(variable_declaration (identifier) @binds (user_type)? @type)

(import (qualified_identifier) @from)
