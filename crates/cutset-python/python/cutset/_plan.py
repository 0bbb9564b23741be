"""What tuning and mapping have decided."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from ._errors import InputError


@dataclass(frozen=True)
class Plan:
    """Configurations and a placement. Its text is what `cutset export --plan` writes."""

    text: str = field(repr=False)
    path: Path = Path("<plan>")

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        if not isinstance(path, str | os.PathLike):
            raise TypeError(f"expected a result's `plan` or a path, not a {type(path).__name__}")
        try:
            return cls(Path(path).read_text(encoding="utf-8-sig"), Path(path))
        except (OSError, UnicodeError) as cause:
            raise InputError(f"cannot read {path}: {cause}") from cause

    def save(self, path: str | os.PathLike[str]) -> None:
        Path(path).write_text(self.text, encoding="utf-8")
