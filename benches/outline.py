"""How much smaller `tokenpolicy read` is than a long file, and whether it names every definition.

Usage: python3 benches/outline.py PROGRAM FOLDER
Exits with 1 if the median Python file shrinks by less than 80%, or a definition is missing.
"""

import argparse
import ast
import re
import statistics
import sys
from collections.abc import Iterator
from pathlib import Path

from harness import print_table, scratch

LONG_LINES = 350
TARGET = 0.8


def long_texts(folder: Path) -> Iterator[tuple[Path, bytes]]:
    """Yield each UTF-8 file over the threshold, with its content."""
    for path in sorted(folder.rglob("*")):
        if path.is_symlink() or not path.is_file() or ".git" in path.parts:
            continue
        content = path.read_bytes()
        try:
            content.decode()
        except UnicodeDecodeError:
            continue
        if content.count(b"\n") > LONG_LINES and b"\0" not in content:
            yield path, content


def top_level_names(source: bytes) -> set[str]:
    """Return the functions, classes and assigned names of a module; none if it is invalid."""
    try:
        module = ast.parse(source)
    except SyntaxError:
        return set()
    names: set[str] = set()
    for node in module.body:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            names.add(node.name)
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            names.update(target.id for target in targets if isinstance(target, ast.Name))
    return names


def row(label: str, reductions: list[float]) -> list[str]:
    """Return the count, the median and the tenth percentile."""
    median = statistics.median(reductions)
    tenth = sorted(reductions)[len(reductions) // 10]
    return [label, str(len(reductions)), f"{median:.1%}", f"{tenth:.1%}"]


def main() -> int:
    """Measure every long file, and return the exit code."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    program, folder = arguments.program.resolve(), arguments.folder.resolve()
    everything: list[float] = []
    python: list[float] = []
    defined = missing = 0
    with scratch() as home:
        for path, content in long_texts(folder):
            output = home.output([program, "read", path.relative_to(folder)], folder)
            everything.append(1 - len(output) / len(content))
            if path.suffix != ".py":
                continue
            python.append(everything[-1])
            names = top_level_names(content)
            absent = names - set(re.findall(r"\w+", output.decode()))
            defined += len(names)
            missing += len(absent)
            if absent:
                print(f"{path.relative_to(folder)} lacks {', '.join(sorted(absent))}")
    groups = {"Python": python, "All text": everything}
    print_table(
        ["Files", "Count", "Smaller, median", "Smaller, 10th percentile"],
        [row(label, reductions) for label, reductions in groups.items() if reductions],
    )
    print(f"Top-level definitions missing: {missing} of {defined}")
    return int(missing > 0 or (bool(python) and statistics.median(python) < TARGET))


if __name__ == "__main__":
    sys.exit(main())
