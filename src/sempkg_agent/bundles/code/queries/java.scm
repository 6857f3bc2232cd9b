(package_declaration [(identifier) (scoped_identifier)] @name) @scope.file

(class_declaration name: (_) @name) @definition.class
(record_declaration name: (_) @name) @definition.class
(interface_declaration name: (_) @name) @definition.interface
(annotation_type_declaration name: (_) @name) @definition.interface
(enum_declaration name: (_) @name) @definition.enum
(enum_constant name: (_) @name) @definition.enum_member
(method_declaration name: (_) @name) @definition.method
(annotation_type_element_declaration name: (_) @name) @definition.method
(constructor_declaration name: (_) @name) @definition.constructor
(compact_constructor_declaration name: (_) @name) @definition.constructor
(field_declaration type: (_) @type declarator: (_ name: (_) @name)) @definition.field
(constant_declaration type: (_) @type declarator: (_ name: (_) @name)) @definition.constant
(record_declaration
  parameters: (formal_parameters (formal_parameter type: (_) @type name: (_) @name) @definition.property))

[(interface_body) (annotation_type_body) (enum_body)] @section.public
(enum_body_declarations) @section.internal
(record_declaration parameters: (_) @section.public body: (_) @section.internal)

(method_invocation !object name: (_) @reference.calls arguments: (_) @arguments)
(method_invocation object: (_) @receiver name: (_) @reference.calls arguments: (_) @arguments)
(object_creation_expression type: (_) @reference.calls)
(explicit_constructor_invocation constructor: (_) @reference.calls arguments: (_) @arguments)
(superclass (_) @reference.extends)
(extends_interfaces (type_list (_) @reference.extends))
(super_interfaces (type_list (_) @reference.implements))

(local_variable_declaration
  type: (_) @_var declarator: (_ name: (_) @local value: (object_creation_expression type: (_) @type))
  (#eq? @_var "var"))
(local_variable_declaration type: (_) @type declarator: (_ name: (_) @local))
(formal_parameter type: (_) @type name: (_) @local)
(enhanced_for_statement type: (_) @type name: (_) @local)
(resource type: (_) @type name: (_) @local)
(catch_formal_parameter name: (_) @local)
(lambda_expression parameters: [(identifier) @local (inferred_parameters (identifier) @local)])

(import_declaration) @import.path
