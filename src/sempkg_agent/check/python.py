"""Finding the uses of a package in a Python file."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from sempkg_agent.bundles.code.nodes import parts, text_of
from sempkg_agent.check.scanner import Scanner
from sempkg_agent.check.values import Api, Arguments, Class, Collection, Instance, Scope, Spread, Value, element_of

CONSTRUCTOR = "__init__"

_EXPECTED_ERRORS = re.compile(r"\b(?:Import|ModuleNotFound|Attribute|Type)Error\b")
_GIVES_UP = re.compile(r"\A[^:]*:\s*(?:print\(.*\s*)*(?:raise\b|(?:sys\.)?exit\()")
_PROBE = re.compile(r"""\bhasattr\(\s*([\w.]+),\s*["'](\w+)["']|\bgetattr\(\s*([\w.]+),\s*["'](\w+)["'],""")
_ASSIGNED_ATTRIBUTE = re.compile(r"\bself\.(\w+)\s*(?::[^=\n]+)?=(?!=)")
_WRAPPING_TYPES = frozenset({"Optional", "Union", "Annotated", "Final", "ClassVar"})
_SEQUENCES = frozenset({"list", "set", "frozenset", "deque", "sequence", "collection", "iterable", "iterator"})
_MAPPINGS = frozenset({"dict", "defaultdict", "ordereddict", "mapping", "mutablemapping"})
_PLAIN_BASES = frozenset({"object", "Generic", "Protocol", "ABC"})
_SPLATS = ("list_splat_pattern", "dictionary_splat_pattern")


class PythonScanner(Scanner):
    # Imports

    def visit_import_statement(self, node: Node) -> None:
        for imported in node.children_by_field_name("name"):
            dotted, alias = _imported(imported)
            module = self.note(imported, self.program.python_module(dotted, self.path))
            top = dotted.partition(".")[0]
            self.assign(alias or top, module if alias else self.program.python_module(top, self.path))

    def visit_import_from_statement(self, node: Node) -> None:
        written = node.child_by_field_name("module_name") or node
        module = self.program.python_module("".join(text_of(written).split()), self.path)
        if not (names := node.children_by_field_name("name")) and self.note(written, module):
            self.scope.holder("").stars += filter(None, [module])
        for imported in names:
            name, alias = _imported(imported)
            self.assign(alias or name, self.note(imported, module and module.member(name)))

    # Expressions

    def visit_attribute(self, node: Node) -> Value | None:
        holder, name = self.field(node, "object"), node.child_by_field_name("attribute")
        return self.read_member(holder, name) if name else None

    def visit_subscript(self, node: Node) -> Value | None:
        value = self.inner(node)
        if isinstance(value, Spread):
            value.member("")
        if isinstance(value, Collection):
            return value if parts(node)[-1].type == "slice" else value.item
        named = value.old.definition if isinstance(value, Api) and not value.is_result else None
        return value if isinstance(value, Class) or (named and named.symbol.kind == "class") else None  # `Box[int]`

    def visit_call(self, node: Node) -> Value | None:
        function, listed = node.child_by_field_name("function") or node, node.child_by_field_name("arguments") or node
        written, given = text_of(function), parts(listed)
        if listed.type != "argument_list":  # a bare generator
            given = [listed]
        if written == "super" and self.owner:
            return Instance(self.owner, is_super=True) if not given or self.visit(given[0]) is self.owner else None
        if written in ("cast", "typing.cast") and len(given) == 2:
            return self.visit(given[1]) or self._declared(given[0])
        if written == "getattr" and len(given) == 2 and given[1].type == "string" and "{" not in text_of(given[1]):
            return self.read_member(self.visit(given[0]), given[1])
        if written in ("partial", "functools.partial") and given:
            self.called(given[0], self.visit(given[0]), self._arguments(given[1:])._replace(is_partial=True))
            return None
        if written == "dict":
            arguments = self._arguments(given)
            return None if arguments.positional else Spread(arguments)
        name = function.child_by_field_name("attribute") or function
        if self.owner and text_of(name) == CONSTRUCTOR and written.startswith("super("):
            return self.called(name, self.owner.constructed_by(is_own_skipped=True), self._arguments(given))
        return self.called(name, self.visit(function), self._arguments(given))

    def visit_keyword_argument(self, node: Node) -> None:
        self.field(node, "value")

    def visit_list(self, node: Node) -> Spread:
        return Spread(self._arguments(parts(node)))

    visit_tuple = visit_list

    def visit_dictionary(self, node: Node) -> Spread:
        self.children(node)
        keys = [text_of(each.child_by_field_name("key")) for each in parts(node)]
        names = tuple(name[2] for key in keys if (name := re.fullmatch(r"""(["'])(\w+)\1""", key)))
        return Spread(Arguments(keywords=names, is_partial=len(names) < len(keys)))

    def visit_await(self, node: Node) -> Value | None:
        return self.inner(node)

    visit_parenthesized_expression = visit_await

    def visit_boolean_operator(self, node: Node) -> Value | None:
        with self.guarded(self.is_version_test(node.child_by_field_name("left"))):
            left, right = self.field(node, "left"), self.field(node, "right")
        return right or left

    def visit_conditional_expression(self, node: Node) -> Value | None:
        inner = parts(node)
        with self.guarded(is_open := self.is_version_test(inner[1] if len(inner) > 1 else None)):
            values = [self.visit(part) for part in inner]
        return None if is_open else values[0] or values[-1]

    def visit_list_comprehension(self, node: Node) -> None:
        with self.within(Scope(self.scope)):
            for child in sorted(node.named_children, key=lambda child: child.type != "for_in_clause"):
                self.visit(child)

    visit_set_comprehension = visit_dictionary_comprehension = visit_generator_expression = visit_list_comprehension

    # Statements

    def visit_block(self, node: Node) -> None:
        self.block(node)

    def visit_assignment(self, node: Node) -> Value | None:
        right, target = node.child_by_field_name("right"), node.child_by_field_name("left")
        value, declared = self.visit(right), self._declared(node.child_by_field_name("type"))
        self.note_version_flag(target, right)
        if target and not (right and right.type == "none" and self.scope.names.get(text_of(target))):
            self.bind(target, declared if isinstance(declared, Collection) else value or declared)
        return value

    def visit_named_expression(self, node: Node) -> Value | None:
        self.assign(text_of(node.child_by_field_name("name")), value := self.field(node, "value"))
        return value

    def visit_for_statement(self, node: Node) -> None:
        target, iterable = node.child_by_field_name("left"), node.child_by_field_name("right")
        element = element_of(self.visit(iterable))
        for child in node.named_children:
            if child == target:
                self.bind(child, element)
            elif child != iterable:
                self.visit(child)

    visit_for_in_clause = visit_for_statement

    def visit_as_pattern(self, node: Node) -> None:
        """Take `with a as b` and `except A as b`."""
        value, alias = self.visit(node.named_children[0]), node.child_by_field_name("alias")
        if value and node.parent and node.parent.type == "except_clause":
            value = value.instance()
        elif value:
            entering = value.member("__enter__") or value.member("__aenter__")
            value = entering and (entering.call() or value)
        for target in alias.named_children if alias else ():
            self.bind(target, value)

    def visit_dotted_name(self, node: Node) -> None:
        """Take a name in a `case`, where a bare one captures unless it is a class's."""
        first, *steps = node.named_children
        if not steps and node.parent and node.parent.type != "class_pattern":
            self.bind(first, None)
            return
        value = self.visit(first)
        for step in steps:
            value = self.read_member(value, step)

    def visit_splat_pattern(self, node: Node) -> None:
        self.bind(node, None)

    def visit_if_statement(self, node: Node) -> None:
        with self.guarded(self.is_version_test(node.child_by_field_name("condition"))):
            self.children(node)

    visit_elif_clause = visit_if_statement

    def visit_try_statement(self, node: Node) -> None:
        clauses = (text_of(each) for each in node.named_children if each.type == "except_clause")
        handlers = [each.partition(":")[0] for each in clauses if not _GIVES_UP.search(each)]
        body = node.child_by_field_name("body") or node
        only_imports = all(each.type.startswith(("import", "comment")) for each in body.named_children)
        self.try_statement(node, any(only_imports or _EXPECTED_ERRORS.search(each) for each in handlers))

    def visit_with_statement(self, node: Node) -> None:
        head = text_of(node.named_children[0])
        with self.guarded("suppress(" in head and bool(_EXPECTED_ERRORS.search(head))):
            self.children(node)

    def visit_global_statement(self, node: Node) -> None:
        """Pass over it, since the names that it lists are no uses."""

    visit_nonlocal_statement = visit_global_statement

    def probed_names(self, condition: str) -> Iterator[str]:
        return (".".join(filter(None, found)) for found in _PROBE.findall(condition))

    def bind(self, target: Node, value: Value | None) -> None:
        if target.type == "identifier" and self.owner and self.scope.names is self.owner.own.names:
            self.define_member(self.owner, target, value)
        elif target.type == "identifier":
            self.assign(text_of(target), value)
        elif target.type == "attribute" and (name := target.child_by_field_name("attribute")):
            self.write_member(self.field(target, "object"), name, value)
        elif target.type == "subscript":
            self.visit(target)
        else:
            for part in target.named_children:
                self.bind(part, None)

    # Definitions

    def visit_decorated_definition(self, node: Node) -> None:
        decorators = [each.named_children[0] for each in node.named_children if each.type == "decorator"]
        for decorator in decorators:
            if (value := self.visit(decorator)) and decorator.type != "call":
                self.called(decorator, value, Arguments(positional=1))
        if definition := node.child_by_field_name("definition"):
            define = self.visit_class_definition if definition.type == "class_definition" else self._define_function
            define(definition, [text_of(each) for each in decorators])

    def visit_function_definition(self, node: Node) -> None:
        self._define_function(node, [])

    def visit_lambda(self, node: Node) -> Value:
        scope, _ = self._parameters(node, None)
        return self.function(scope, lambda: self.field(node, "body"), None)

    def visit_class_definition(self, node: Node, decorators: list[str] | None = None) -> None:
        listed = node.child_by_field_name("superclasses")
        values = {each: self.visit(each) for each in (listed.named_children if listed else ())}
        bases = [
            value
            for each, value in values.items()
            if each.type not in ("keyword_argument", "comment") and _last_name(each) not in _PLAIN_BASES
        ]
        defined = Class(bases, Scope(), CONSTRUCTOR, is_decorated=bool(decorators))
        defined.holds_options = not bases and bool(self.owner and self.owner.extends_api)
        self.assign(text_of(node.child_by_field_name("name")), defined)
        with self.within(Scope(self.scope, defined.own.names), defined):
            self.field(node, "body")
        for name in _ASSIGNED_ATTRIBUTE.findall(text_of(node)):  # so that no method takes it for an inherited one
            defined.own.names.setdefault(name, None)

    def _define_function(self, node: Node, decorators: list[str]) -> None:
        name, owner = node.child_by_field_name("name") or node, self.owner
        is_method = owner and self.scope.names is owner.own.names
        is_of_class = "classmethod" in decorators or text_of(name) in ("__new__", "__init_subclass__")
        receiver = None if not (owner and is_method) or "staticmethod" in decorators else owner
        scope, takes = self._parameters(node, receiver and (receiver if is_of_class else receiver.instance()))
        scope.parent = self.scope.parent if is_method else self.scope  # a method does not see its class's names
        declared = self._declared(node.child_by_field_name("return_type"))
        function = self.function(scope, lambda: self.field(node, "body"), declared)
        function.is_property = any(each.endswith("property") for each in decorators)
        if not (owner and is_method):
            self.assign(text_of(name), function)
        elif not any(each.endswith((".setter", ".deleter")) for each in decorators):
            self.define_member(owner, name, function, None if function.is_property else takes)

    def _parameters(self, node: Node, receiver: Value | None) -> tuple[Scope, Arguments]:
        """Return a function's scope, and the most arguments that it takes besides its `receiver`."""
        scope, listed = Scope(self.scope), node.child_by_field_name("parameters")
        is_variadic = False
        for parameter in listed.named_children if listed else ():
            name = parameter
            while name.named_children:
                is_variadic |= name.type in _SPLATS
                name = name.named_children[0]
            if name.type == "identifier":
                self.field(parameter, "value")
                declared = self._declared(parameter.child_by_field_name("type"))
                is_first = receiver and not scope.names
                scope.names[text_of(name)] = (
                    receiver if is_first else None if "*" in text_of(parameter)[:1] else declared
                )
        names = tuple(scope.names)[bool(receiver) :]
        return scope, Arguments(len(names), names, is_variadic)

    def _declared(self, annotation: Node | None) -> Value | None:
        """Return a value of the class that an annotation names."""
        if annotation is None:
            return None
        inner = annotation.named_children
        if annotation.type == "string" and (
            quoted := re.fullmatch(r"""["']([\w.]+)(?: ?\| ?None)?["']""", text_of(annotation))
        ):
            first, *steps = quoted[1].split(".")
            value = self.scope.member(first)
            for step in steps:
                value = value and value.member(step)
            return value and value.instance()
        if annotation.type in ("generic_type", "subscript") and _last_name(inner[0]) in _WRAPPING_TYPES:
            return next(filter(None, [self._declared(each) for each in inner[1:]]), None)
        if annotation.type in ("type", "type_parameter", "union_type", "binary_operator"):
            return next(filter(None, [self._declared(each) for each in inner]), None)
        generic = _last_name(inner[0]).lower() if annotation.type in ("generic_type", "subscript") else ""
        if generic in _SEQUENCES | _MAPPINGS and not self.visit(inner[0]):  # the package may have a namesake
            given = [
                self._declared(each) for each in (parts(inner[-1]) if annotation.type == "generic_type" else inner[1:])
            ]
            return Collection(given[-1], is_mapping=generic in _MAPPINGS) if given and given[-1] else None
        value = self.inner(annotation) if annotation.type == "generic_type" else self.visit(annotation)
        return value and value.instance()

    def _arguments(self, given: list[Node]) -> Arguments:
        positional, keywords, is_partial = 0, list[str](), False
        for argument in given:
            if argument.type in ("list_splat", "dictionary_splat"):
                spread = self.inner(argument)
                known = spread.arguments if isinstance(spread, Spread) else Arguments(is_partial=True)
                if argument.type == "list_splat" and known.keywords:
                    known = Arguments(len(known.keywords), (), known.is_partial)
                positional, is_partial = positional + known.positional, is_partial or known.is_partial
                keywords += known.keywords
            elif argument.type == "keyword_argument":
                keywords.append(text_of(argument.child_by_field_name("name")))
                self.visit(argument)
            else:
                positional += 1
                self.visit(argument)
        return Arguments(positional, tuple(keywords), is_partial)


def _imported(node: Node) -> tuple[str, str]:
    """Return the name that an import gives, and its alias if it has one."""
    name = node.child_by_field_name("name") or node
    return "".join(text_of(name).split()), text_of(node.child_by_field_name("alias"))


def _last_name(node: Node) -> str:
    return text_of(node).partition("[")[0].rpartition(".")[2]
