(abstract_class_declaration name: (_) @name) @definition.class
(interface_declaration name: (_) @name) @definition.interface
(enum_declaration name: (_) @name) @definition.enum
(type_alias_declaration name: (_) @name) @definition.type_alias
(internal_module name: (_) @name) @definition.namespace

(function_signature name: (_) @name) @definition.function
(method_signature name: (_) @name) @definition.method
(abstract_method_signature name: (_) @name) @definition.method
(public_field_definition name: (_) @name value: [(arrow_function) (function_expression)]) @definition.method
(public_field_definition name: (_) @name) @definition.field
(interface_body (property_signature name: (_) @name) @definition.property)
(type_alias_declaration
  value: [(object_type (property_signature name: (_) @name) @definition.property)
    (intersection_type (object_type (property_signature name: (_) @name) @definition.property))])
(interface_body) @section.public

(extends_clause value: [(identifier) (member_expression)] @reference.extends)
(extends_type_clause [(type_identifier) @reference.extends (generic_type name: (_) @reference.extends)])
(implements_clause [(type_identifier) @reference.implements (generic_type name: (_) @reference.implements)])
(required_parameter pattern: (identifier) @local)
(optional_parameter pattern: (identifier) @local)
