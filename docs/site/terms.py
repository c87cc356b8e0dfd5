"""An extension for mkdocstrings that shows a function under `@term` as its callers see it."""

import griffe


class TermSignatures(griffe.Extension):
    def on_function_instance(self, *, func: griffe.Function, **_: object) -> None:
        if any(one.callable_path.endswith("compose.term.term") for one in func.decorators):
            _physics, *settings = func.parameters
            func.parameters, func.returns = griffe.Parameters(*settings), "Term"
