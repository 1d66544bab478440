"""Portable kernels, from text in the subset of OpenCL C."""

import ctypes
import functools
import os
import re
import shlex
import subprocess
import tempfile
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path

from . import _core
from ._arguments import Error, Mode
from ._paths import get_include

_RANGE, _SINGLE, _GROUPS = range(3)
_COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*", re.S)
_KERNEL = re.compile(r"\b(?:__)?kernel\s+void\s+(\w+)\s*\(([^)]*)\)")
_FILLED_IN = re.compile(r"(\w+?)_(?:rows|cols|layers|ld|plane|first_row|first_col|first_layer|packed)")
_KINDS = [  # of NumPy's dtypes, by the words of a type
    ("c", r"complex_float|complex_double"),
    ("f", r"(?:float|double)\d?"),
    ("u", r"unsigned|size_t|u(?:char|short|int|long)\d?"),
    ("i", r"(?:char|short|int|long)\d?"),
]


def _parameters(text: str, defines: Mapping[str, object]) -> Iterator[tuple[str, Mode, str]]:
    """The name, mode and kind of each parameter that takes an argument."""
    pointers = set()
    for declaration in text.split(","):
        *words, name = [str(defines.get(word, word)) for word in re.findall(r"\w+|\*", declaration)]
        kind = next((kind for kind, pattern in _KINDS if any(re.fullmatch(pattern, word) for word in words)), "*")
        if {"__global", "global"} & set(words):
            pointers.add(name)
            yield name, Mode.IN if "const" in words[: words.index("*")] else Mode.INOUT, kind
        elif not ((filled := _FILLED_IN.fullmatch(name)) and filled[1] in pointers):
            is_vector = any(re.fullmatch(r"[a-z]+[24]|complex_\w+", word) for word in words)
            yield name, Mode.UNMARKED, "i" if "*" in words else "*" if is_vector else kind.replace("u", "i")


@functools.cache
def _compile_for_cores(source: str, name: str, parameters: str, macros: str) -> int:
    """Has the system's C compiler build the loop that cores run, and gives the address of its heddle_native."""
    needs_complex = re.search(r"\bcomplex_(float|double)\b", source) and not re.search(r"}\s*complex_", source)
    text = (
        f"#include <heddle/kernel_{'complex' if needs_complex else 'language'}.h>\n"
        f'{macros}#line 1 "{name}"\n{source}\n'
        f"HEDDLE_NATIVE({name}, ({parameters}))\n"
        f"const heddle_native *const heddle_loop = &{name}_native;\n"
    )
    with tempfile.TemporaryDirectory(prefix="heddle-") as folder:
        library = Path(folder) / "kernel.so"
        flags = ["-O3", "-march=native", "-fsigned-char", "-fno-math-errno", "-shared", "-fPIC", "-I", get_include()]
        command = [*shlex.split(os.environ.get("CC", "cc")), *flags, "-xc", "-", "-o", str(library), "-lm"]
        try:
            subprocess.run(command, input=text, text=True, capture_output=True, check=True)
        except FileNotFoundError:
            raise Error(f"cores need a C compiler for kernel '{name}', and {command[0]} is not there") from None
        except subprocess.CalledProcessError as failure:
            raise Error(f"kernel '{name}' does not compile for cores:\n{failure.stderr}") from None
        return ctypes.c_void_p.in_dll(ctypes.CDLL(str(library)), "heddle_loop").value or 0


class Kernel:
    """One kernel of a source. The extension calls it to make a codelet in each runtime that uses it."""

    def __init__(
        self,
        source: str,
        name: str | None,
        defines: Mapping[str, object] | None,
        group: int | tuple[int, ...] | None,
        single: bool,
    ) -> None:
        blanked = _COMMENT.sub(lambda comment: " " * len(comment[0]), source)
        kernels = {found[1]: found for found in _KERNEL.finditer(blanked)}
        if name not in kernels and (name is not None or len(kernels) != 1):
            raise ValueError(f"name one of the source's kernels, which are: {', '.join(kernels) or 'none'}")
        self.name = name or next(iter(kernels))
        self._source, self._defines = source, dict(defines or {})
        self._parameters, self._end = " ".join(kernels[self.name][2].split()), kernels[self.name].end(2)
        if self._parameters in ("", "void"):
            raise ValueError(f"kernel '{self.name}' has no parameters")
        self.names, self.modes, kinds = zip(*_parameters(self._parameters, self._defines), strict=True)
        self.kinds = "".join(kinds).encode()
        self.orders_items = single or bool(group)  # by a loop, or by barriers
        self._launch = _SINGLE if single else _GROUPS if group else _RANGE
        self._group = (*((group,) if isinstance(group, int) else group or ()), 0, 0, 0)[:3]

    def __call__(self, runtime: _core.Runtime, on_cores: int, has_python_body: int) -> int:
        """A task that has a Python body too has one more argument, by which that body finds the call."""
        extra = ", long heddle_future" if has_python_body else ""
        source = self._source[: self._end] + extra + self._source[self._end :]
        native = 0
        try:
            macros = "".join(f"#define {macro} {value}\n" for macro, value in self._defines.items())
            native = _compile_for_cores(source, self.name, self._parameters + extra, macros) if on_cores else 0
        except Error as problem:
            if all(kind == 0 for _, kind, _, _ in runtime.workers()):
                raise
            warnings.warn(f"{problem}\nIt runs only on devices.", RuntimeWarning, stacklevel=2)
        options = " ".join(f"-D{macro}={value}" for macro, value in self._defines.items())
        return _core.create_kernel(runtime, self.name, source, options, native, self._launch, self._group)
