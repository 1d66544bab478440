#!/usr/bin/env python3
"""Checks the manual against the product. Usage: check.py PART HEDDLE EXAMPLES_FOLDER

quotes       Each block of code is part of a file that is compiled or run. A line of ... skips any text.
links        Each link leads to a file, and to a heading in it.
reference    The functions, options and flags in the reference are those that exist.
transcripts  Each console block of the tutorial and the troubleshooting page is what its commands print.
"""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

DOC = Path(__file__).resolve().parent
PAGES = [*sorted(DOC.parent.glob("*.md")), *sorted(DOC.glob("*.md"))]
ONE_CORE = {"HEDDLE_CPUS": "1", "HEDDLE_CUDA": "0", "HEDDLE_OPENCL": "0"}  # whatever else this machine has


def read(path: Path) -> str:
    return path.read_text(encoding="utf-8")


def blocks(page: Path, languages: str) -> list[str]:
    return re.findall(rf"^```(?:{languages})\n(.*?)^```$", read(page), re.M | re.S)


def heddle(*arguments: str) -> str:
    return subprocess.run(["heddle", *arguments], check=True, capture_output=True, text=True).stdout


def quotes() -> Iterator[str]:
    heddle("policy", "new", "template")
    files = [*(DOC / "examples").glob("*.*"), Path("template.c")]
    sources = ["".join(read(file).split()) for file in files]
    for page in PAGES:
        for block in blocks(page, "c|cpp|fortran|python"):
            parts = ["".join(part.split()) for part in re.split(r"^ *\.\.\.$", block, flags=re.M)]
            pattern = ".*".join(map(re.escape, parts))
            # The template explains itself in comments, which its page leaves out.
            if not any(re.search(pattern, text) for text in [*sources, re.sub(r"/\*.*?\*/", "", sources[-1])]):
                yield f"{page.name}: this is in no example:\n{block}"


def anchors(page: Path) -> list[str]:
    headings = re.findall(r"^#+ (.*)", read(page), re.M)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def links() -> Iterator[str]:
    for page in PAGES:
        for name, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", read(page)):
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                yield f"{page.name}: a link to {name}#{anchor} leads nowhere"


def differences(place: str, documented: set[str], real: set[str]) -> Iterator[str]:
    yield from (f"{place} lacks {name}" for name in sorted(real - documented))
    yield from (f"{place} has {name}, which does not exist" for name in sorted(documented - real))


def functions() -> Iterator[str]:
    headers = "".join(read(h) for h in (DOC.parent / "include").rglob("*.h") if "builtins" not in h.name)
    real = set(re.findall(r"^(?:HEDDLE_API |static inline |HEDDLE_ARG_MAKER\().*?(heddle_\w+)[(,;]", headers, re.M))
    yield from differences("api.md", set(re.findall(r"`(heddle_\w+)", read(DOC / "api.md"))), real)


def flags(text: str) -> set[str]:
    return set(re.findall(r"--[a-z][\w-]*", text))


def reference() -> Iterator[str]:
    yield from functions()

    man_page = read(DOC / "heddle.1").replace("\\-", "-")
    sections = re.split(r"^\.S[SH] ", man_page, flags=re.M)

    def tagged(heading: str) -> set[str]:
        text = "".join(section for section in sections if re.match(rf"{heading}\b", section))
        return flags(" ".join(re.findall(r"^\.TP\n(.*)", text, re.M)))

    commands = set(re.findall(r"^  (\w+) ", heddle("--help"), re.M))
    yield from differences("heddle.1", set(re.findall(r"^\.SS heddle (\w+)", man_page, re.M)), commands)
    for command in sorted(commands):
        own = heddle(command, "--help").split("\nFlags:\n")[1].split("\n\n")[0]
        real = flags(" ".join(re.findall(r"^  (?:-\w, )?(\S+)", own, re.M)))
        yield from differences(f"heddle.1, under {command},", tagged(f"heddle {command}") | tagged("DESCRIPTION"), real)

    listed = heddle("info", "--help").split("Options of the runtime")[1]
    options = re.findall(r"^  --(\S+) \S+ +(.*?)(?: \[(\S+)\])?$", listed, re.M)
    yield from differences("heddle.1", tagged("OPTIONS"), {f"--{name}" for name, _, _ in options})
    rows = {f"| `{name}` | {default and f'`{default}`'} | {text} |" for name, text, default in options}
    yield from differences("options.md", set(re.findall(r"^\| `.*", read(DOC / "options.md"), re.M)), rows)


def shape(line: str) -> str:
    """A line without what depends on the machine or the run: figures, their units, and names of hardware."""
    line = re.sub(r"(tasks:|the memory of) .*", r"\1", line)
    return " ".join(re.sub(r"\d[\d.]*(e[-+]\d+)?( [mun]?s\b)?", "0", line).split())


def transcripts() -> Iterator[str]:
    has_opencl = subprocess.run(["heddle", "info", "--opencl", "1"], capture_output=True).returncode == 0
    if not has_opencl and "opencl" in os.environ.get("TEST_NEEDS", "").split():
        yield "TEST_NEEDS names opencl, which cannot be used"
    for page in DOC / "tutorial.md", DOC / "troubleshooting.md":
        for step in re.split(r"^\$ ", "".join(blocks(page, "console")), flags=re.M)[1:]:
            command, *shown = step.splitlines()
            if "HEDDLE_OPENCL=1" in command and not has_opencl:
                print(f"skipped, with no OpenCL device: {command}")
                continue
            simulated = "HEDDLE_SIMULATE" in command or command.startswith("heddle ")
            run = subprocess.run(command, shell=True, env={**os.environ, **({} if simulated else ONE_CORE)},
                                 stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
            printed = map(shape, run.stdout.splitlines())  # each line that is shown comes after the one before
            if not all(shape(line) in printed for line in shown) or (run.returncode and page.stem == "tutorial"):
                yield f"{page.name}: `{command}` exits with {run.returncode} and prints:\n{run.stdout}"


def main() -> int:
    parts: list[Callable[[], Iterator[str]]] = [quotes, links, reference, transcripts]
    part = {each.__name__: each for each in parts}[sys.argv[1]]
    command, examples = Path(sys.argv[2]).resolve(), Path(sys.argv[3]).resolve()
    os.environ["PATH"] = f"{command.parent}:{os.environ['PATH']}"
    os.environ.update(HEDDLE_MODELS="off", HEDDLE_STALL="0.2")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for source in (DOC / "examples").glob("*.c"):
            Path(source.stem).symlink_to(examples / source.stem)
        faults = list(part())
    print("\n".join(faults))
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
