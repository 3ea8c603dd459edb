"""What the importers share that run a program in order to translate it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

Handler = TypeVar("Handler")


class OpHandlers(dict[str, Handler]):
    """What each op gives, by its name."""

    def on(self, *names: str) -> Callable[[Handler], Handler]:
        def register(handler: Handler) -> Handler:
            self.update(dict.fromkeys(names, handler))
            return handler

        return register


@dataclass
class Budget:
    """Of steps. Going past it raises the importer's own `error`."""

    most: int
    error: Callable[[str], Exception]
    spent: int = 0

    def spend(self, steps: int) -> None:
        self.require_room(steps)
        self.spent += steps

    def require_room(self, steps: int) -> None:
        if self.spent + steps > self.most:
            raise self.error(f"with loops and calls unrolled, there are more than {self.most} ops")
