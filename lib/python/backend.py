"""The build backend: meson-python, without the limited API where CPython is free-threaded and so has none."""

import sysconfig
from typing import Any

import mesonpy
from mesonpy import build_sdist, get_requires_for_build_sdist, get_requires_for_build_wheel

__all__ = ["build_sdist", "build_wheel", "get_requires_for_build_sdist", "get_requires_for_build_wheel"]


def build_wheel(wheel_directory: str, config_settings: Any = None, metadata_directory: str | None = None) -> str:
    settings = dict(config_settings or {})
    if sysconfig.get_config_var("Py_GIL_DISABLED"):
        given = settings.get("setup-args", [])
        settings["setup-args"] = [*([given] if isinstance(given, str) else given), "-Dpython.allow_limited_api=false"]
    return str(mesonpy.build_wheel(wheel_directory, settings, metadata_directory))
