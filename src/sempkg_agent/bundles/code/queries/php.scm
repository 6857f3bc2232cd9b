(namespace_definition name: (_) @name body: (_)) @scope.block
(namespace_definition name: (_) @name !body) @scope.file

(class_declaration name: (_) @name) @definition.class
(interface_declaration name: (_) @name) @definition.interface
(trait_declaration name: (_) @name) @definition.trait
(enum_declaration name: (_) @name) @definition.enum
(enum_case name: (_) @name) @definition.enum_member
(function_definition name: (_) @name) @definition.function
(method_declaration name: (_) @name) @definition.method
(const_declaration (const_element . (name) @name)) @definition.constant
(function_call_expression
  function: (name) @_define arguments: (arguments . (argument (_ . (string_content) @name .)))
  (#eq? @_define "define")) @definition.constant
(property_declaration
  type: [(named_type) @type (optional_type (named_type) @type)]
  (property_element name: (variable_name (name) @name))) @definition.field
(property_declaration (property_element name: (variable_name (name) @name))) @definition.field
(property_promotion_parameter type: (_)? @type name: (variable_name (name) @name @hoisted)) @definition.field

(function_call_expression function: [(name) (qualified_name)] @reference.calls)
(member_call_expression object: (_) @receiver name: (name) @reference.calls)
(nullsafe_member_call_expression object: (_) @receiver name: (name) @reference.calls)
(scoped_call_expression scope: (_) @receiver name: (name) @reference.calls)
(object_creation_expression [(name) (qualified_name)] @reference.calls)
(class_declaration (base_clause (_) @reference.extends))
(interface_declaration (base_clause (_) @reference.extends))
(class_declaration (class_interface_clause (_) @reference.implements))
(enum_declaration (class_interface_clause (_) @reference.implements))
(use_declaration [(name) (qualified_name)] @reference.implements)

(simple_parameter type: [(named_type) @type (optional_type (named_type) @type)] name: (_) @local)
(assignment_expression left: (variable_name) @local right: (object_creation_expression [(name) (qualified_name)] @type))
(assignment_expression left: (variable_name) @local)
(simple_parameter name: (_) @local)
(foreach_statement "as" [(variable_name) @local (pair (variable_name) @local)])

(namespace_use_declaration
  (namespace_use_clause . [(name) (qualified_name)] @import.path alias: (_)? @import.alias))
(namespace_use_declaration
  (namespace_name) @import.path body: (_ (namespace_use_clause . (_) @import.name alias: (_)? @import.alias)))
