(namespace_definition name: (_) @name) @scope.block
(namespace_definition !name body: (_) @section.private) @scope.block

(class_specifier name: (_) @name body: (_)) @definition.class
(alias_declaration name: (_) @name) @definition.type_alias
(concept_definition name: (_) @name) @definition.type_alias
(declaration !type declarator: [(function_declarator) (operator_cast)] @name @constructs) @definition.function

; A friend is no member.
(friend_declaration (declaration declarator: (_) @local))

(class_specifier body: (_) @section.private)
(field_declaration_list (access_specifier "public") @section.public)
(field_declaration_list (access_specifier "protected") @section.protected)
(field_declaration_list (access_specifier "private") @section.private)

(call_expression function: [(qualified_identifier) (template_function)] @reference.calls arguments: (_) @arguments)
(call_expression
  function: (field_expression
    argument: (_) @receiver field: [(field_identifier) @reference.calls (template_method name: (_) @reference.calls)])
  arguments: (_) @arguments)
(new_expression type: (_) @reference.calls)
(compound_literal_expression type: [(type_identifier) (qualified_identifier) (template_type)] @reference.calls)
(declaration
  type: [(type_identifier) (qualified_identifier) (template_type)] @reference.calls
  declarator: (init_declarator declarator: (identifier) value: (argument_list)))
(base_class_clause [(type_identifier) (qualified_identifier) (template_type)] @reference.extends)

(optional_parameter_declaration type: (_) @type declarator: (_) @local)
(for_range_loop type: (_) @type declarator: (_) @local)

(using_declaration "namespace" (_) @import.all)
(using_declaration "using" . (qualified_identifier) @import.path (#not-match? @import.path "<"))
