"""What the package holds beside its modules."""

from pathlib import Path

from . import _core

COMMAND = Path(__file__).parent / "heddle"


def get_include() -> str:
    """The folder of heddle.h, for compiling native bodies and policies."""
    return str(Path(__file__).parent / "include")


def get_library() -> str:
    """The path of the libheddle that the package has loaded, which native bodies must link."""
    return str(Path(_core.library()).absolute())
