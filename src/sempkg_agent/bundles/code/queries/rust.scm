(struct_item name: (_) @name) @definition.struct
(union_item name: (_) @name) @definition.struct
(enum_item name: (_) @name) @definition.enum
(enum_variant name: (_) @name) @definition.enum_member
(field_declaration name: (_) @name) @definition.field
(trait_item name: (_) @name) @definition.trait
(type_item name: (_) @name) @definition.type_alias
(mod_item name: (_) @name body: (_)) @definition.module
(function_item name: (_) @name) @definition.function
(function_signature_item name: (_) @name) @definition.function
(macro_definition name: (_) @name) @definition.function
(const_item name: (_) @name) @definition.constant
(static_item name: (_) @name) @definition.variable
(impl_item
  type: [(type_identifier) @name (generic_type type: (type_identifier) @name)
    (scoped_type_identifier name: (_) @name) (reference_type type: (type_identifier) @name)]) @definition.extension

(trait_item body: (_) @section.public)
(impl_item trait: (_) body: (_) @section.public)
(enum_item body: (_) @section.public)
(enum_variant body: (_) @section.public)

(call_expression function: [(identifier) (scoped_identifier) (field_expression)] @reference.calls)
(generic_function function: (_) @reference.calls)
(macro_invocation macro: (_) @reference.calls)
(struct_expression name: (_) @reference.calls)
(impl_item
  trait: [(type_identifier) @reference.implements (scoped_type_identifier) @reference.implements
    (generic_type type: (_) @reference.implements)])
(trait_item bounds: (trait_bounds (type_identifier) @reference.extends))

(parameter pattern: (identifier) @local)
(let_declaration pattern: (identifier) @local)

(use_declaration argument: (scoped_identifier path: (_) @import.module name: (_) @import.name))
(use_list [(identifier) @import.name (scoped_identifier path: (_) @import.module name: (_) @import.name)])
(use_as_clause
  path: [(identifier) @import.name (scoped_identifier path: (_) @import.module name: (_) @import.name)]
  alias: (_) @import.alias)
(use_wildcard (_) @import.module "*" @import.alias)
