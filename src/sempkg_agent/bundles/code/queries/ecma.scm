; What JavaScript and TypeScript share.

(class_declaration name: (_) @name) @definition.class
(function_declaration name: (_) @name) @definition.function
(generator_function_declaration name: (_) @name) @definition.function
(method_definition name: [(property_identifier) (private_property_identifier)] @name) @definition.method

(variable_declarator name: (identifier) @name value: (class)) @definition.class
(variable_declarator
  name: (identifier) @name
  value: [(arrow_function) (function_expression) (generator_function)]) @definition.function
(pair key: (property_identifier) @name value: [(arrow_function) (function_expression)]) @definition.method
(assignment_expression
  left: (member_expression property: (property_identifier) @name)
  right: [(arrow_function) (function_expression)]) @definition.function
(function_expression name: (identifier) @name) @definition.function

(program (_ (variable_declarator name: (identifier) @name) @definition.variable))
(export_statement (_ (variable_declarator name: (identifier) @name) @definition.variable))

(class_body) @section.public

(call_expression function: [(identifier) (member_expression)] @reference.calls)
(new_expression constructor: [(identifier) (member_expression)] @reference.calls)

(import_statement
  (import_clause (named_imports (import_specifier name: (_) @import.name alias: (_)? @import.alias)))
  source: (string (string_fragment) @import.module))
(import_statement
  (import_clause [(identifier) @import.alias (namespace_import (identifier) @import.alias)])
  source: (string (string_fragment) @import.module))
(export_statement
  (export_clause (export_specifier name: (_) @import.name alias: (_)? @import.alias))
  source: (string (string_fragment) @import.module))
(export_statement "*" @import.alias source: (string (string_fragment) @import.module))
(export_statement "default" @import.alias [(identifier) @import.name (_ name: (_) @import.name)])
(variable_declarator
  name: [(identifier) @import.alias (object_pattern (shorthand_property_identifier_pattern) @import.name)]
  value: (call_expression
    function: (identifier) @_require arguments: (arguments (string (string_fragment) @import.module)))
  (#eq? @_require "require"))
(assignment_expression
  left: (member_expression) @_exports right: [(identifier) @import.default (_ name: (_) @import.default)]
  (#eq? @_exports "module.exports"))
