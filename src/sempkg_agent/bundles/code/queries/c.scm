; What C and C++ share.

(function_definition declarator: (_) @name @constructs) @definition.function
(preproc_function_def name: (_) @name value: (_)? @body) @definition.function
(preproc_def name: (_) @name) @definition.constant

(struct_specifier name: (_) @name body: (_)) @definition.struct
(union_specifier name: (_) @name body: (_)) @definition.struct
(enum_specifier name: (_) @name body: (_)) @definition.enum
(enumerator name: (_) @name) @definition.enum_member
(type_definition
  type: [(struct_specifier !name body: (_) @body) (union_specifier !name body: (_) @body)]
  . declarator: (type_identifier) @name) @definition.struct
(type_definition type: (enum_specifier !name body: (_) @body) . declarator: (type_identifier) @name) @definition.enum
(type_definition declarator: (_) @name) @definition.type_alias

; The declarator tells a prototype from these.
(field_declaration type: (_) @type declarator: (_) @name) @definition.field
(declaration type: (_) @type declarator: (_) @name) @definition.variable

(call_expression function: (identifier) @reference.calls arguments: (_) @arguments)

(parameter_declaration type: (_) @type declarator: (_) @local)

(preproc_include path: (_) @import.file)
