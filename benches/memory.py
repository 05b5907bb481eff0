"""How long search, a conversation's start and the pre-tool hook take with many notes.

Usage: python3 benches/memory.py PROGRAM [--notes N] [--rounds N]
Every figure is a whole process, and every answer is checked. Exits with 1 if a target is missed.
"""

import argparse
import itertools
import json
import random
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from harness import Scratch, medians, print_table, scratch
from hook import ORDINARY_COMMAND, Call, Json, checked, read, shell

SEARCH_MS, START_MS = 10, 15
# The pre-tool hook may take this much longer than it does with no notes.
HOOK_EXTRA_MS = 0.2
COMMON = ["test", "build", "cache", "error", "config", "deploy", "request", "database"]
WORDS = COMMON + [f"word{rank}x" for rank in range(30_000)]
KINDS = ["decision", "convention", "guardrail", "bugfix", "note", "summary"]
QUERIES = {
    "a rare word": "word2000x",
    "the commonest word": COMMON[0],
    "eight common words": " ".join(COMMON),
    "a question": "why does the word40x build fail with a word900x cache error",
}


def notes(count: int) -> Iterator[Json]:
    """Yield a year of notes, whose words follow Zipf's law. A third are tied to a file."""
    chance, now = random.Random(0), int(time.time())
    weights = list(itertools.accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))
    for number in range(count):
        words = chance.choices(WORDS, cum_weights=weights, k=chance.randint(10, 40))
        yield {
            "type": chance.choice(KINDS),
            "text": " ".join(words),
            "paths": [] if number % 3 else [f"src/file{number}.py"],
            "created": now - (count - number) * 365 * 86_400 // count,
        }


def search(home: Scratch, program: Path, query: str) -> float:
    """Time a search."""
    return checked(home.timed([program, "memory", "search", query], home.home, b""), " old]")


def start(home: Scratch, program: Path) -> float:
    """Time the start of a new conversation."""
    event = {"hook_event_name": "SessionStart", "source": "startup", "cwd": str(home.home)}
    text = json.dumps(event | {"session_id": str(uuid.uuid4())})
    return checked(home.timed([program, "hook"], home.home, text.encode()), "guardrail")


def before(home: Scratch, program: Path, call: Call) -> float:
    """Time the hook before a call that has no note."""
    return checked(home.timed([program, "hook"], home.home, call.event(home.home, "one")), "")


def main() -> int:
    """Measure, and return the exit code."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("--notes", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=100)
    arguments = parser.parse_args()
    program = arguments.program.resolve()
    with scratch() as home, scratch() as empty:
        lines = "\n".join(map(json.dumps, notes(arguments.notes)))
        home.output([program, "memory", "import", home.write("notes.jsonl", lines)], home.home)
        cases: dict[str, Callable[[], float]] = {
            f"Search for {name}": partial(search, home, program, query)
            for name, query in QUERIES.items()
        }
        targets: dict[str, float] = dict.fromkeys(cases, SEARCH_MS) | {"SessionStart": START_MS}
        cases["SessionStart"] = partial(start, home, program)
        for place, ending in [(home, ""), (empty, ", no notes")]:
            for call in [read(place.write("src/plain.py", "pass\n")), shell(ORDINARY_COMMAND)]:
                cases[f"Before {call.tool}{ending}"] = partial(before, place, program, call)
        times = medians(cases, arguments.rounds)
    for name in ["Before Read", "Before Bash"]:
        targets[name] = times[f"{name}, no notes"] + HOOK_EXTRA_MS
    rows = [[name, f"{times[name]:.2f}", f"{target:.2f}"] for name, target in targets.items()]
    print_table([f"{arguments.notes:,} notes", "ms", "Target"], rows)
    return int(any(times[name] > target for name, target in targets.items()))


if __name__ == "__main__":
    sys.exit(main())
