(package_clause name: (_) @name body: (_)) @scope.block
(package_clause name: (_) @name !body) @scope.rest
(package_object name: (_) @name) @scope.block

(class_definition name: (_) @name) @definition.class
(object_definition name: (_) @name) @definition.class
(trait_definition name: (_) @name) @definition.trait
(enum_definition name: (_) @name) @definition.enum
(simple_enum_case name: (_) @name) @definition.enum_member
(full_enum_case name: (_) @name) @definition.class
(type_definition name: (_) @name) @definition.type_alias
(given_definition name: (_) @name) @definition.variable
(function_definition name: (_) @name (#eq? @name "this")) @definition.constructor
(function_definition name: (_) @name) @definition.function
(function_declaration name: (_) @name) @definition.function
(class_parameter ["val" "var"] name: (_) @name type: (_) @type) @definition.property
(class_definition "case"
  class_parameters: (_ (class_parameter name: (_) @name type: (_) @type) @definition.property))
(val_declaration name: (_) @name type: (_) @type) @definition.property
(var_declaration name: (_) @name type: (_) @type) @definition.property
(template_body [
  (val_definition pattern: [(identifier) @name (identifiers (identifier) @name)] type: (_)? @type)
  (var_definition pattern: [(identifier) @name (identifiers (identifier) @name)] type: (_)? @type)
] @definition.property)
(compilation_unit (val_definition pattern: (identifier) @name type: (_)? @type) @definition.variable)

(call_expression function: [(identifier) (field_expression)] @reference.calls arguments: (_) @arguments)
(generic_function function: [(identifier) (field_expression)] @reference.calls)
(instance_expression [(type_identifier) @reference.calls (stable_type_identifier) @reference.calls
  (generic_type type: (_) @reference.calls)])
(extends_clause [(type_identifier) @reference.extends (stable_type_identifier) @reference.extends
  (generic_type type: (_) @reference.extends)])

(parameter name: (_) @local type: (generic_type type: (_) @type))
(parameter name: (_) @local type: (_) @type)
(class_parameter name: (_) @local type: (_) @type)
(val_definition pattern: (identifier) @local !type value: (instance_expression (type_identifier) @type))
(val_definition pattern: (identifier) @local type: (_)? @type)
(var_definition pattern: (identifier) @local type: (_)? @type)
(lambda_expression parameters: (identifier) @local)
(binding name: (_) @local)
(typed_pattern pattern: (identifier) @local type: (_) @type)
(case_class_pattern pattern: (identifier) @local)
(enumerator . (identifier) @local)

(import_declaration [(identifier) (namespace_wildcard) (as_renamed_identifier)] .) @import.path
(import_declaration
  (namespace_selectors [(identifier) @import.name (namespace_wildcard) @import.name
    (_ name: (_) @import.name alias: (_) @import.alias)])) @import.path
