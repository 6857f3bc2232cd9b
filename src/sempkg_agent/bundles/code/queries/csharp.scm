(namespace_declaration name: (_) @name) @scope.block
(file_scoped_namespace_declaration name: (_) @name) @scope.file

(class_declaration name: (_) @name) @definition.class
(record_declaration name: (_) @name) @definition.class
(struct_declaration name: (_) @name) @definition.struct
(interface_declaration name: (_) @name) @definition.interface
(enum_declaration name: (_) @name) @definition.enum
(enum_member_declaration name: (_) @name) @definition.enum_member
(delegate_declaration name: (_) @name) @definition.type_alias
(method_declaration name: (_) @name) @definition.method
(constructor_declaration name: (_) @name) @definition.constructor
(destructor_declaration "~" @name) @definition.method
(operator_declaration operator: _ @name) @definition.method
(conversion_operator_declaration ["implicit" "explicit"] @name) @definition.method
(local_function_statement name: (_) @name) @definition.function
(property_declaration type: (_) @type name: (_) @name) @definition.property
(indexer_declaration "this" @name) @definition.property
(event_declaration name: (_) @name) @definition.field
(event_field_declaration (variable_declaration (variable_declarator name: (_) @name))) @definition.field
(field_declaration (variable_declaration type: (_) @type (variable_declarator name: (_) @name))) @definition.field
(record_declaration (parameter_list (parameter type: (_) @type name: (_) @name) @definition.property))

(class_declaration body: (_) @section.private)
(struct_declaration body: (_) @section.private)
(record_declaration (parameter_list) @section.public)
(record_declaration body: (_) @section.private)
(interface_declaration body: (_) @section.public)
(enum_declaration body: (_) @section.public)

(invocation_expression
  function: [(identifier) (generic_name) (member_access_expression)] @reference.calls arguments: (_) @arguments)
(conditional_access_expression
  condition: (_) @receiver (invocation_expression function: (member_binding_expression name: (_) @reference.calls)))
(object_creation_expression type: (_) @reference.calls)
(constructor_initializer ["base" "this"] @reference.calls (argument_list) @arguments)
(base_list [(identifier) @reference.extends (generic_name) @reference.extends (qualified_name) @reference.extends
  (primary_constructor_base_type type: (_) @reference.extends)])

(variable_declaration
  type: (implicit_type) (variable_declarator name: (_) @local (object_creation_expression type: (_) @type)))
(variable_declaration type: (implicit_type) (variable_declarator name: (_) @local))
(variable_declaration type: (_) @type (variable_declarator name: (_) @local))
(parameter type: (_)? @type name: (_) @local)
(foreach_statement type: (implicit_type) left: (identifier) @local)
(foreach_statement type: (_) @type left: (identifier) @local)
(implicit_parameter) @local

(using_directive !name [(identifier) (qualified_name)] @import.all)
(using_directive name: (_) @import.alias "=" (_) @import.path)
