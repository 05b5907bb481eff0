"""Time the hook after a command, the compactors, and `run` on a gigabyte of output."""

import argparse
import itertools
import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from harness import Scratch, medians, print_table, scratch

CORPUS = Path(__file__).resolve().parents[1] / "tests/corpus"
CASES = [
    "pytest_fixture_errors",
    "cargo_nextest_fail",
    "make_compile_error",
    "git_diff_large",
    "git_log_long",
    "grep_many_hits",
    "cat_server_log",
]
HOOK_MILLISECONDS = 5
LEAST_MEGABYTES_A_SECOND = 50
MOST_MEGABYTES = 100


def recorded(name: str, size: int) -> tuple[str, int, str]:
    """Return a case's command and exit code, and its output repeated or cut to `size`."""
    case = json.loads((CORPUS / name / "case.json").read_text())
    text = (CORPUS / name / "output.txt").read_text()
    text = (text * (size // len(text) + 1))[:size]
    return case["command"], case["exit_code"], text[: text.rindex("\n") + 1]


def after_command(home: Scratch, program: Path, name: str) -> Callable[[], float]:
    """Return a timer for the hook on 30 KB that it has not seen before."""
    command, _, text = recorded(name, 29_900)
    calls = itertools.count()

    def run() -> float:
        event = {
            "hook_event_name": "PostToolUse",
            "session_id": name,
            "cwd": str(home.home),
            "tool_name": "Bash",
            "tool_input": {"command": command},
            "tool_response": {"stdout": f"{text}{next(calls)}", "stderr": "", "interrupted": False},
        }
        done = home.timed([program, "hook"], home.home, json.dumps(event).encode())
        assert b"left out" in done.output, name
        return done.milliseconds

    return run


def throughput(home: Scratch, program: Path, name: str) -> float:
    """Return the megabytes a second of the whole `compact` process, on 8 MB."""
    command, code, text = recorded(name, 8_000_000)
    arguments = [str(program), "compact", "--command", command, "--exit-code", str(code)]
    data = text.encode()
    best = min(home.timed(arguments, home.home, data).milliseconds for _ in range(3))
    return len(data) / best / 1000


def gigabyte(home: Scratch, program: Path) -> tuple[float, float]:
    """Return the seconds and the peak megabytes of `run` on a gigabyte with one error inside."""
    half = "yes 'test orders::totals ... ok' | head -c 500000000"
    line = f"{half}; printf '\\nerror: in the middle\\n'; {half}"
    # GNU time's figure leaves out the memory that this process had when it forked.
    timed = ["/usr/bin/time", "-f", "%M", str(program), "run", "--compact", "--", line]
    start = time.perf_counter()
    done = subprocess.run(
        timed, cwd=home.home, env=home.environment(), capture_output=True, text=True, check=True
    )
    assert "error: in the middle" in done.stdout
    return time.perf_counter() - start, int(re.findall(r"\d+", done.stderr)[-1]) / 1024


def main() -> int:
    """Print the tables, and return 1 if a target is missed."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    program = parser.parse_args().program.resolve()
    with scratch() as home:
        hook = medians({name: after_command(home, program, name) for name in CASES}, 50)
        speeds = {name: throughput(home, program, name) for name in CASES}
        seconds, megabytes = gigabyte(home, program)
        os.chdir("/")
    rows = [[name, f"{hook[name]:.2f}", f"{speeds[name]:.0f}"] for name in CASES]
    rows.append(["Target", str(HOOK_MILLISECONDS), str(LEAST_MEGABYTES_A_SECOND)])
    print_table(["Output", "Hook on 30 KB, ms", "`compact` on 8 MB, MB/s"], rows)
    print(f"`run` on 1 GB: {seconds:.1f} s, {megabytes:.0f} MB (target {MOST_MEGABYTES})")
    quick = max(hook.values()) < HOOK_MILLISECONDS
    fast = min(*speeds.values(), 1000 / seconds) >= LEAST_MEGABYTES_A_SECOND
    return int(not (quick and fast and megabytes < MOST_MEGABYTES))


if __name__ == "__main__":
    sys.exit(main())
