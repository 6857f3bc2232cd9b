(class name: (_) @name) @definition.class
(module name: (_) @name) @definition.module
(singleton_class) @scope.block
(method name: (_) @name) @definition.function
(singleton_method object: (self) name: (_) @name) @definition.method
(singleton_method object: (constant) @owner name: (_) @name) @definition.method
(singleton_method name: (_) @name) @definition.method
(alias name: (_) @name) @definition.function
(call !receiver method: (identifier) @_defines arguments: (argument_list . (simple_symbol) @name)
  (#any-of? @_defines "alias_method" "define_method")) @definition.function
(call !receiver method: (identifier) @_attribute arguments: (argument_list (simple_symbol) @name)
  (#any-of? @_attribute "attr_reader" "attr_writer" "attr_accessor")) @definition.property
(assignment left: (constant) @name) @definition.constant

(body_statement (identifier) @section.public (#eq? @section.public "public"))
(body_statement (identifier) @section.protected (#eq? @section.protected "protected"))
(body_statement (identifier) @section.private (#eq? @section.private "private"))
(call method: (_) @section.private arguments: (argument_list [(method) (call)])
  (#eq? @section.private "private")) @scope.block
(call method: (_) @section.protected arguments: (argument_list [(method) (call)])
  (#eq? @section.protected "protected")) @scope.block
(call method: (_) @_hides arguments: (argument_list (simple_symbol) @mark.private)
  (#any-of? @_hides "private" "private_class_method" "private_constant"))
(call method: (_) @_hides arguments: (argument_list (simple_symbol) @mark.protected) (#eq? @_hides "protected"))

(call !receiver method: (identifier) @reference.calls)
(call receiver: (_) @receiver method: (identifier) @reference.calls)
(call receiver: [(constant) (scope_resolution)] @reference.calls method: (_) @_new (#eq? @_new "new"))
(superclass [(constant) (scope_resolution)] @reference.extends)
(call !receiver method: (_) @_mixes arguments: (argument_list [(constant) (scope_resolution)] @reference.implements)
  (#any-of? @_mixes "include" "extend" "prepend"))

; A bare word that is no local variable is a call.
(call receiver: (identifier) @reference.calls)
(assignment right: (identifier) @reference.calls)
(operator_assignment right: (identifier) @reference.calls)
(body_statement (identifier) @reference.calls)
(block_body (identifier) @reference.calls)
(argument_list (identifier) @reference.calls)
(then (identifier) @reference.calls)
(else (identifier) @reference.calls)
(binary (identifier) @reference.calls)
(interpolation (identifier) @reference.calls)
(element_reference (identifier) @reference.calls)
(if condition: (identifier) @reference.calls)
(if_modifier (identifier) @reference.calls)
(unless_modifier (identifier) @reference.calls)

(assignment
  left: (identifier) @local right: (call receiver: (constant) @type method: (_) @_new (#eq? @_new "new")))
(assignment left: (identifier) @local)
(operator_assignment left: (identifier) @local)
(left_assignment_list (identifier) @local)
(exception_variable (identifier) @local)
(destructured_parameter (identifier) @local)
(method_parameters [(identifier) @local (_ name: (identifier) @local)])
(block_parameters [(identifier) @local (_ name: (identifier) @local)])
(lambda_parameters (identifier) @local)

(call method: (_) @_require arguments: (argument_list (string . (string_content) @import.file .))
  (#any-of? @_require "require" "require_relative"))
