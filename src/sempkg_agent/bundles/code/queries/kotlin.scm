(package_header (qualified_identifier) @name) @scope.file

(class_declaration "interface" name: (_) @name) @definition.interface
(class_declaration name: (_) @name (enum_class_body)) @definition.enum
(class_declaration name: (_) @name) @definition.class
(object_declaration name: (_) @name) @definition.class
(enum_entry (identifier) @name) @definition.enum_member
(type_alias type: (_) @name) @definition.type_alias
(secondary_constructor "constructor" @name) @definition.constructor
(source_file
  (function_declaration [(user_type) @owner (nullable_type (user_type) @owner)] name: (_) @name) @definition.function)
(function_declaration name: (_) @name) @definition.function
(class_parameter ["val" "var"] (identifier) @name . (_) @type) @definition.property
(source_file
  (property_declaration (user_type)? @owner (variable_declaration (identifier) @name (_)? @type)) @definition.variable)
(class_body (property_declaration (variable_declaration (identifier) @name (_)? @type)) @definition.property)
(enum_class_body (property_declaration (variable_declaration (identifier) @name (_)? @type)) @definition.property)

(call_expression . [(identifier) (navigation_expression)] @reference.calls)
(constructor_delegation_call ["this" "super"] @reference.calls)
(class_declaration (delegation_specifiers (delegation_specifier
  [(user_type) @reference.extends (_ . (user_type) @reference.extends)])))
(object_declaration (delegation_specifiers (delegation_specifier
  [(user_type) @reference.extends (_ . (user_type) @reference.extends)])))

(property_declaration (variable_declaration . (identifier) @local .) (call_expression . (identifier) @type))
(variable_declaration (identifier) @local (_)? @type)
(parameter (identifier) @local . (_) @type)
(class_parameter (identifier) @local . [(user_type) (nullable_type) (function_type)] @type)

(import (qualified_identifier)) @import.path
