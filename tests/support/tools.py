"""The tools as a model reads them."""


class AsText:
    """Wraps a toolbox so that each tool returns its text."""

    def __init__(self, toolbox):
        self.toolbox = toolbox

    def __getattr__(self, name):
        return self.functions()[name]

    def functions(self):
        def as_text(tool):
            return lambda *arguments, **named: tool(*arguments, **named).text

        return {name: as_text(tool) for name, tool in self.toolbox.functions().items()}
