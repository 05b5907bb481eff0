[(identifier) (constant)] @name
(call receiver: (_) @object method: (_) @property)
(scope_resolution scope: (_) @path name: (_) @property) @member
(call method: (_) @callee) @call
(body_statement (identifier) @callee)
(self) @this

[(class name: (constant) @defines) (module name: (constant) @defines)] @class
[(class) (module)] @class
(superclass (_) @base)
[(method name: (_) @defines) (singleton_method name: (_) @defines)] @function
[(block) (do_block)] @block

[(method_parameters (identifier) @binds) (block_parameters (identifier) @binds) (optional_parameter name: (_) @binds) (keyword_parameter name: (_) @binds)]
(assignment left: [(identifier) (constant)] @binds)

(call method: (identifier) @_f arguments: (argument_list (string) @from) (#any-of? @_f "require" "require_relative"))
