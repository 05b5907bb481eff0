"""`tokenpolicy usage totals` beside ccusage: the same token counts, and how much sooner.

Usage: python3 benches/totals.py PROGRAM CCUSAGE FOLDER [--megabytes 300]
CCUSAGE is the native program in its npm package, so Node's start is not held against it.
Counts are compared on transcripts that the real client writes, then on generated ones whose reads
are of FOLDER's source files. Exits with 1 if a count differs, or below twice ccusage's speed.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from harness import Command, Scratch, medians, print_table, scratch
from replay import generate

CLIENT_TESTS = Path(__file__).resolve().parents[1] / "tests/client"
OFFLINE = ["/usr/bin/unshare", "--net", *(["--map-root-user"] if os.geteuid() else [])]
ROUNDS = 7
THEIR_NAMES = {
    "input": "inputTokens",
    "output": "outputTokens",
    "cache_write": "cacheCreationTokens",
    "cache_read": "cacheReadTokens",
}


def record(place: Scratch, program: Path) -> None:
    """Have the real client write transcripts, with a subagent and resumed conversations."""
    kept = {"TOKENPOLICY_BIN": str(program), "KEEP_TRANSCRIPTS": f"{place.home}/.claude/projects"}
    test = [sys.executable, "-B", "-m", "unittest", "test_totals"]
    subprocess.run(test, cwd=CLIENT_TESTS, env=os.environ | kept, check=True)


def agree(place: Scratch, ours: Command, theirs: Command) -> bool:
    """Print both programs' counts, and say whether they are equal."""
    mine, other = (json.loads(place.output(command, place.home)) for command in (ours, theirs))
    rows = [[name, str(mine[name]), str(other["totals"][it])] for name, it in THEIR_NAMES.items()]
    print_table(["Tokens", "tokenpolicy", "ccusage"], rows)
    return mine["tokens"] > 0 and all(row[1] == row[2] for row in rows)


def is_twice_as_fast(place: Scratch, ours: Command, theirs: Command) -> bool:
    """Print the times with and without our index. The files are in the page cache throughout."""

    def time(command: Command) -> float:
        return place.timed(command, place.home, b"").milliseconds

    def cold() -> float:
        shutil.rmtree(place.home / ".cache/tokenpolicy/transcripts")
        return time(ours)

    cases = {"ccusage": lambda: time(theirs), "no index": cold, "indexed": lambda: time(ours)}
    times = medians(cases, ROUNDS)
    rows = [[name, f"{it:.0f}", f"{times['ccusage'] / it:.1f}"] for name, it in times.items()]
    print_table(["Run", "ms", "Times ccusage's speed"], rows)
    return times["ccusage"] >= 2 * max(times["no index"], times["indexed"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("program", "ccusage", "folder"):
        parser.add_argument(name, type=lambda text: Path(text).resolve())
    parser.add_argument("--megabytes", type=int, default=300)
    arguments = parser.parse_args()
    ours = [*OFFLINE, arguments.program, "usage", "totals", "--json"]
    theirs = [*OFFLINE, arguments.ccusage, "claude", "daily", "--json", "--offline"]
    with scratch() as place:
        record(place, arguments.program)
        passed = [agree(place, ours, theirs)]
        generate(place, arguments.folder, arguments.megabytes)
        passed += [agree(place, ours, theirs), is_twice_as_fast(place, ours, theirs)]
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
