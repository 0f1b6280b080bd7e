"""How far Numba has come with compiling a package."""

import sys
from collections.abc import Callable

from numba.core import event
from numba.core.dispatcher import Dispatcher


class CompileProgress(event.Listener):
    """A listener for `numba:compile`. It says nothing of code that is loaded from the cache.

    Args:
        say: Is told 0 when the compiling begins, and the percentage at each further tenth of the
            package's functions.
    """

    def __init__(self, package: str, say: Callable[[int], object]) -> None:
        self._package, self._say = f"{package}.", say
        self._left: set[Dispatcher] = set()
        self._total = self._tenths = 0

    def on_start(self, compiling: event.Event) -> None:
        if not self._total and self._owns(compiling.data["dispatcher"]):
            modules = (
                m for name, m in sys.modules.copy().items() if name.startswith(self._package)
            )
            values = (value for module in modules for value in vars(module).values())
            self._left = {value for value in values if self._owns(value) and not value.signatures}
            self._total = max(len(self._left), 1)
            self._say(0)

    def on_end(self, compiling: event.Event) -> None:
        if (dispatcher := compiling.data["dispatcher"]) in self._left:
            self._left.remove(dispatcher)
            if (tenths := 10 * (self._total - len(self._left)) // self._total) > self._tenths:
                self._tenths = tenths
                self._say(10 * tenths)

    def _owns(self, value: object) -> bool:
        return isinstance(value, Dispatcher) and f"{value.__module__}.".startswith(self._package)
