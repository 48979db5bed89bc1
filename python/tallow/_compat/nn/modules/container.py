"""The oldest container, which is only a module with children."""

from tallow.nn.modules.module import Module


class Container(Module):
    """Holds the modules that it is given by keyword."""

    def __init__(self, **modules: Module) -> None:
        super().__init__()
        for name, module in modules.items():
            self.add_module(name, module)
