(class_definition
  name: (identifier) @name
  body: (block . (expression_statement (string (string_content) @doc)))) @definition.class
(class_definition name: (identifier) @name) @definition.class

(function_definition
  name: (identifier) @name
  body: (block . (expression_statement (string (string_content) @doc)))) @definition.function
(function_definition name: (identifier) @name) @definition.function

(type_alias_statement left: (type (identifier) @name)) @definition.type_alias
(expression_statement (assignment left: (identifier) @name) @definition.variable)

(call function: [(identifier) (attribute)] @reference.calls)
(decorator [(identifier) (attribute)] @reference.calls)
(class_definition
  superclasses: (argument_list [(identifier) @reference.extends (attribute) @reference.extends
    (subscript value: (_) @reference.extends)]))

(parameters [(identifier) @local (typed_parameter . (identifier) @local)
  (default_parameter name: (_) @local) (typed_default_parameter name: (_) @local)])
(for_statement left: (identifier) @local)

(import_statement name: (dotted_name . (identifier) @import.module @import.alias))
(import_statement name: (aliased_import name: (_) @import.module alias: (_) @import.alias))
(import_from_statement module_name: (_) @import.module name: (dotted_name) @import.name)
(import_from_statement
  module_name: (_) @import.module name: (aliased_import name: (_) @import.name alias: (_) @import.alias))
(import_from_statement module_name: (_) @import.module (wildcard_import) @import.alias)
