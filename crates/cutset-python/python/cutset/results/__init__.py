"""What the steps return. Each class has the fields of one object of the commands' JSON, as attributes."""

from .exploration import Exploration
from .mapping import Mapping
from .pruning import Pruning
from .running import Run
from .tuning import Tuning

__all__ = ["Exploration", "Mapping", "Pruning", "Run", "Tuning"]
