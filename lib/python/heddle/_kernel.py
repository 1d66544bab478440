"""Portable kernels, from text in the subset of OpenCL C."""

import ctypes
import functools
import inspect
import keyword
import os
import re
import shlex
import subprocess
import tempfile
import warnings
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Unpack

from . import _core
from ._arguments import Error, Mode
from ._paths import get_include
from ._task import Hints, Task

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


def kernel(
    source: str,
    /,
    *,
    name: str | None = None,
    out: str | Iterable[str] = (),
    defines: Mapping[str, object] | None = None,
    group: int | tuple[int, ...] | None = None,
    single: bool = False,
    **hints: Unpack[Hints],
) -> Task[None]:
    """Makes a task of a kernel, which runs on cores, CUDA and OpenCL.

    Its const pointers are In, those named in `out` are Out, and the rest InOut. get_global_id(0) and x_rows go along
    an array's last axis. `group` gives groups of that shape, and `single` one item in all.
    """
    kernels = dict(_KERNEL.findall(_COMMENT.sub(" ", source)))
    if name not in kernels and (name is not None or len(kernels) != 1):
        raise ValueError(f"name one of the source's kernels, which are: {', '.join(kernels) or 'none'}")
    chosen = name or next(iter(kernels))
    text = " ".join(kernels[chosen].split())
    names, modes, kinds = zip(*_parameters(text, defines or {}), strict=True)
    outputs = {out} if isinstance(out, str) else set(out)
    if wrong := outputs - {each for each, mode in zip(names, modes, strict=True) if mode == Mode.INOUT}:
        raise ValueError(f"kernel '{chosen}' has no pointer named {min(wrong)} that it can write")
    options = " ".join(f"-D{macro}={value}" for macro, value in (defines or {}).items())
    macros = "".join(f"#define {macro} {value}\n" for macro, value in (defines or {}).items())  # after the headers
    shape = (*((group,) if isinstance(group, int) else group or ()), 0, 0, 0)[:3]

    def create(runtime: _core.Runtime) -> int:
        native = 0
        try:
            native = _compile_for_cores(source, chosen, text, macros)
        except Error as problem:
            if all(kind == 0 for _, kind, _, _ in runtime.workers()):
                raise
            warnings.warn(f"{problem}\nIt runs only on devices.", RuntimeWarning, stacklevel=2)
        launch = _SINGLE if single else _GROUPS if group else _RANGE
        return _core.create_kernel(runtime, chosen, source, options, native, launch, shape)

    def prototype() -> None: ...

    parameters: Any = [
        inspect.Parameter(
            each + "_" * keyword.iskeyword(each),
            inspect.Parameter.POSITIONAL_OR_KEYWORD,
            annotation=Mode.OUT if each in outputs else mode,
        )
        for each, mode in zip(names, modes, strict=True)
    ]
    prototype.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    made = Task(prototype, name=chosen, **hints)
    made._change(function=made._run_alone, kernel=create, kinds="".join(kinds).encode())
    return made
