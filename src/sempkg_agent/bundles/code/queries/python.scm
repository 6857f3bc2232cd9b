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
