"""Runs the package's copy of the heddle command, which has all subcommands but `run`."""

import os
import sys

from ._paths import COMMAND

os.execv(COMMAND, ["heddle", *sys.argv[1:]])
