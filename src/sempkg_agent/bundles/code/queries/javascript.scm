(field_definition property: (_) @name value: [(arrow_function) (function_expression)]) @definition.method
(field_definition property: (_) @name) @definition.field

(class_heritage [(identifier) (member_expression)] @reference.extends)
(formal_parameters (identifier) @local)
