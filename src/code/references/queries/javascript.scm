(class_heritage (_) @base)
(formal_parameters (identifier) @binds)
(field_definition property: (_) @field)
