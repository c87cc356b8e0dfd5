"""What videos and plots have in common."""

import abc
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Self


class OutputFile(abc.ABC):
    """Finds out before a long run that it could not be saved, and leaves the folder as it was."""

    def __init__(self, path: str | os.PathLike[str], kind: str, suffixes: Sequence[str]) -> None:
        self.path = Path(path).absolute()
        self.suffix, existed = self.path.suffix.lower(), os.path.lexists(self.path)
        if self.suffix not in suffixes:
            allowed = f"{', '.join(suffixes[:-1])} or {suffixes[-1]}"
            raise ValueError(f"the {kind}'s name is {str(path)!r}; it must end in {allowed}")
        try:
            self.path.open("ab").close()
        except OSError as error:
            raise type(error)(f"cannot write the {kind} {self.path}: {error.strerror}") from None
        if not existed:
            self.path.unlink()

    @abc.abstractmethod
    def close(self) -> None:
        """Finishes the file."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
