; These come first, since each must precede the definition on which it is captured.
(protocol_body) @section.same
(class_declaration declaration_kind: "extension" body: (_) @section.same)
(enum_class_body (enum_entry) @section.same)
(enum_class_body [(function_declaration) (init_declaration) (property_declaration)] @section.internal)

(class_declaration declaration_kind: "extension" name: (_) @name) @definition.extension
(class_declaration declaration_kind: "struct" name: (_) @name) @definition.struct
(class_declaration declaration_kind: "enum" name: (_) @name) @definition.enum
(class_declaration name: (type_identifier) @name) @definition.class
(protocol_declaration name: (_) @name) @definition.interface
(enum_entry name: (simple_identifier) @name) @definition.enum_member
(typealias_declaration "typealias" . (type_identifier) @name) @definition.type_alias
(associatedtype_declaration "associatedtype" . (type_identifier) @name) @definition.type_alias
(function_declaration name: (simple_identifier) @name) @definition.function
(function_declaration name: _ @name (#match? @name "^[^\\w(\\[@`]")) @definition.function
(protocol_function_declaration name: [(simple_identifier) (custom_operator) "==" "<"] @name) @definition.method
(init_declaration "init" @name) @definition.method
(deinit_declaration "deinit" @name) @definition.method
(subscript_declaration "subscript" @name) @definition.method
(protocol_property_declaration name: (pattern bound_identifier: (_) @name)) @definition.property
(source_file (property_declaration name: (pattern bound_identifier: (_) @name)) @definition.variable)
(class_body
  (property_declaration name: (pattern bound_identifier: (_) @name) . (type_annotation (_) @type)) @definition.property)
(class_body (property_declaration name: (pattern bound_identifier: (_) @name)) @definition.property)
(enum_class_body (property_declaration name: (pattern bound_identifier: (_) @name)) @definition.property)

(call_expression . (simple_identifier) @reference.calls . (call_suffix) @_arguments (#not-match? @_arguments "^\\["))
(call_expression
  . (navigation_expression . (_) @receiver suffix: (navigation_suffix suffix: (simple_identifier) @reference.calls)))
(constructor_expression constructed_type: (user_type) @reference.calls)
(inheritance_specifier inherits_from: (user_type) @reference.extends)

(property_declaration name: (pattern bound_identifier: (_) @local) . (type_annotation (_) @type))
(property_declaration
  name: (pattern bound_identifier: (_) @local) . value: (call_expression . (simple_identifier) @type))
(pattern bound_identifier: (_) @local)
(if_statement bound_identifier: (_) @local)
(guard_statement bound_identifier: (_) @local)
(parameter (simple_identifier) @local . ":" [(user_type) (optional_type)] @type)
(parameter (simple_identifier) @local . ":")
(lambda_parameter name: (simple_identifier) @local)
