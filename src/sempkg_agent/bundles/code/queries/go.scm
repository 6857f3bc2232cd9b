(package_clause (package_identifier) @name) @scope.file

(type_spec name: (_) @name type: (struct_type (field_declaration_list) @body)) @definition.struct
(type_spec name: (_) @name type: (interface_type "{" @body)) @definition.interface
(type_spec name: (_) @name) @definition.class
(type_alias name: (_) @name) @definition.type_alias
(function_declaration name: (_) @name) @definition.function
(method_declaration
  receiver: (parameter_list (parameter_declaration type: [(type_identifier) @owner (generic_type type: (_) @owner)
    (pointer_type [(type_identifier) @owner (generic_type type: (_) @owner)])]))
  name: (_) @name) @definition.method
(method_elem name: (_) @name) @definition.method
(field_declaration name: (_) @name type: (_) @type) @definition.field
((const_spec name: (identifier) @name) @definition.constant (#not-eq? @name "_"))
((var_spec name: (identifier) @name type: (_)? @type) @definition.variable (#not-eq? @name "_"))

(call_expression function: [(identifier) (selector_expression)] @reference.calls)
(composite_literal type: [(type_identifier) @reference.calls (qualified_type) @reference.calls
  (generic_type type: (_) @reference.calls)])
(type_spec type: (struct_type (field_declaration_list (field_declaration !name type: (_) @reference.extends))))
(interface_type (type_elem . [(type_identifier) (qualified_type)] @reference.extends .))

(parameter_declaration
  name: (_) @local type: [(generic_type type: (_) @type) (pointer_type (generic_type type: (_) @type))])
(parameter_declaration name: (_) @local type: (_) @type)
(short_var_declaration
  left: (expression_list . (identifier) @local .)
  right: (expression_list . [(composite_literal type: (_) @type)
    (unary_expression operand: (composite_literal type: (_) @type))]))
(short_var_declaration left: (expression_list (identifier) @local))
(range_clause left: (expression_list (identifier) @local))

(import_spec name: (_)? @import.alias path: (_) @import.folder)
