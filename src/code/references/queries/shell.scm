; A function's name may also be an argument, as in `trap cleanup EXIT`.
(word) @name
(command_name (word) @callee)
(function_definition name: (word) @defines) @function
(command name: (command_name) @_c . argument: (_) @from (#any-of? @_c "source" "."))
