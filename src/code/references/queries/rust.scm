[(identifier) (type_identifier) (field_identifier) (shorthand_field_identifier) (self) (super) (crate)] @name
(lifetime (identifier) @ignore)
(field_expression value: (_) @object field: (field_identifier) @property) @member
(scoped_identifier path: (_) @path name: (_) @property) @member
(scoped_type_identifier path: (_) @path name: (_) @property) @member
[(field_initializer field: (_) @property) (field_pattern name: (field_identifier) @property)]
(call_expression function: (_) @callee) @call
(struct_expression name: (_) @callee) @call
; Macros have names and scoping of their own, which are not followed.
(macro_invocation macro: (identifier) @property)
(macro_invocation macro: (_) @callee)
(attribute . (identifier) @property)
[(token_tree) (token_repetition)] @tokens
; Among tokens, these names of methods are read as keywords.
(token_tree ["." "::"] . [(primitive_type) "default" "union"] @name)
(generic_function function: (_) @inner) @same
(generic_type type: (_) @inner) @same
(reference_type type: (_) @inner) @same
(reference_expression value: (_) @inner) @same
(dynamic_type trait: (_) @inner) @same
(abstract_type trait: (_) @inner) @same
(parenthesized_expression (_) @inner) @same
(field_expression value: (self) @this)
(token_tree (self) @this . ".")
([(identifier) (type_identifier)] @this (#eq? @this "Self"))

(mod_item name: (_) @defines) @module
[(struct_item name: (_) @defines) (enum_item name: (_) @defines) (union_item name: (_) @defines)] @class
(trait_item name: (_) @defines) @interface
(trait_item bounds: (trait_bounds (_) @base))
(impl_item type: (_) @subject) @impl
(impl_item trait: (_) @base)
[(function_item name: (_) @defines) (function_signature_item name: (_) @defines) (macro_definition name: (_) @defines)] @function
(function_item return_type: (_) @subject) @function
[(block) (closure_expression) (match_arm) (for_expression) (if_expression) (while_expression)] @block

(parameter pattern: (identifier) @binds type: (_) @type)
(parameter pattern: (_) @pattern)
(closure_parameters [(identifier) (tuple_pattern) (reference_pattern) (struct_pattern) (tuple_struct_pattern)] @pattern)
(let_declaration pattern: (identifier) @binds type: (_) @type) @after
(let_declaration pattern: (identifier) @binds value: (_) @value) @after
(let_declaration pattern: (_) @pattern) @after
(let_condition pattern: (_) @pattern) @after
(for_expression pattern: (_) @pattern value: (_) @after)
(match_pattern . (_) @pattern)
[(const_item name: (_) @binds type: (_) @type) (static_item name: (_) @binds type: (_) @type)]
[(type_item name: (_) @binds) (type_parameter name: (_) @binds)]
[(enum_variant name: (_) @field) (associated_type name: (_) @field)]
(impl_item body: (declaration_list [(type_item name: (_) @field) (const_item name: (_) @field)]))
(field_declaration name: (_) @field type: (_) @type)

(use_declaration argument: (_) @use)
