(identifier) @name
(keyword_argument name: (identifier) @ignore)
(attribute object: (_) @object attribute: (identifier) @property) @member
(call function: (_) @callee) @call
(decorator [(identifier) (attribute)] @callee)
(parenthesized_expression . (_) @inner .) @same
(type (_) @inner) @same
((call function: (identifier) @_f arguments: (argument_list) @_a) @super (#eq? @_f "super") (#eq? @_a "()"))
[(string) (list) (dictionary) (set) (list_comprehension)] @literal

(class_definition name: (identifier) @defines) @class
(class_definition superclasses: (argument_list [(identifier) (attribute) (call)] @base))
(class_definition superclasses: (argument_list (subscript value: (_) @base)))
(class_definition superclasses: (_) @outer)
(function_definition name: (identifier) @defines) @function
(function_definition return_type: (_) @subject) @function
(lambda) @function
[(list_comprehension) (set_comprehension) (dictionary_comprehension) (generator_expression)] @block

(parameters . (identifier) @receiver)
(parameters (identifier) @binds)
(lambda_parameters (identifier) @binds)
(default_parameter name: (identifier) @binds value: (_) @outer)
(typed_parameter (identifier) @binds type: (_) @type)
(typed_default_parameter name: (identifier) @binds type: (_) @type value: (_) @outer)
[(list_splat_pattern (identifier) @binds) (dictionary_splat_pattern (identifier) @binds)]
(assignment left: (identifier) @binds !type right: (_) @value) @after
(assignment left: (identifier) @binds type: (_) @type) @after
(assignment left: (attribute object: (identifier) @assigned attribute: (identifier) @field) right: (_) @value (#eq? @assigned "self"))
(augmented_assignment left: (identifier) @binds)
(named_expression name: (identifier) @binds)
[(pattern_list (identifier) @binds) (tuple_pattern (identifier) @binds) (list_pattern (identifier) @binds)]
[(for_statement left: (identifier) @binds) (for_in_clause left: (identifier) @binds)]
(as_pattern_target (identifier) @binds)
(case_pattern (dotted_name . (identifier) @binds .))
[(global_statement (identifier) @outside) (nonlocal_statement (identifier) @outside)]

(import_statement name: (dotted_name) @from)
(import_statement name: (aliased_import name: (_) @from alias: (_) @alias))
(import_from_statement module_name: (_) @from name: (dotted_name) @imported)
(import_from_statement module_name: (_) @from name: (aliased_import name: (_) @imported alias: (_) @alias))
(import_from_statement module_name: (_) @from (wildcard_import) @star)
