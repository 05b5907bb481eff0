(name) @name
(variable_name (name) @ignore)
[(member_call_expression object: (_) @object name: (name) @property) (nullsafe_member_call_expression object: (_) @object name: (name) @property) (member_access_expression object: (_) @object name: (name) @property)]
(scoped_call_expression scope: (_) @path name: (name) @property)
(qualified_name (name) @property) @member
[(function_call_expression function: (_) @callee) (member_call_expression name: (_) @callee) (nullsafe_member_call_expression name: (_) @callee) (scoped_call_expression name: (_) @callee)] @call
(object_creation_expression [(name) (qualified_name)] @callee) @call
([(variable_name) (relative_scope)] @this (#any-of? @this "$this" "self" "static"))
((relative_scope) @super (#eq? @super "parent"))

[(class_declaration name: (_) @defines) (trait_declaration name: (_) @defines) (enum_declaration name: (_) @defines)] @class
(anonymous_class) @class
(interface_declaration name: (_) @defines) @interface
(base_clause (_) @base)
[(function_definition name: (_) @defines) (method_declaration name: (_) @defines)] @function

(namespace_use_clause . (_) @from)
