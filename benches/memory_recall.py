"""How often a search has the right note among its first three, on model-labelled queries.

Usage: python3 benches/memory_recall.py PROGRAM [--embedder URL MODEL]
"""

import argparse
import csv
import sys
from pathlib import Path

from harness import Scratch, print_table, scratch

LABELS = Path(__file__).with_name("memory_queries.tsv")


def recall(home: Scratch, program: Path, queries: list[list[str]]) -> list[str]:
    """Return the hits for each column of queries, and for all. Row N asks for note N."""

    def is_hit(number: int, query: str) -> bool:
        found = home.output([program, "memory", "search", "--limit=3", query], home.home).decode()
        if "by words only" in found:
            sys.exit(found)
        return any(line.startswith(f"#{number} ") for line in found.splitlines())

    hits = [
        [is_hit(*case) for case in enumerate(column, 1)] for column in zip(*queries, strict=True)
    ]
    hits.append([hit for column in hits for hit in column])
    return [f"{sum(column)} of {len(column)} ({sum(column) / len(column):.0%})" for column in hits]


def main() -> None:
    """Save the notes, then search by words, and with the embedder if there is one."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("--embedder", nargs=2, metavar=("URL", "MODEL"))
    arguments = parser.parse_args()
    program = arguments.program.resolve()
    header, *labels = csv.reader(LABELS.read_text(encoding="utf-8").splitlines(), delimiter="\t")
    queries = [row[2:] for row in labels]
    with scratch() as home:
        for kind, text, *_ in labels:
            home.output([program, "memory", "save", "--type", kind, text], home.home)
        rows = [["Words", *recall(home, program, queries)]]
        if arguments.embedder:
            url, model = arguments.embedder
            policy = f'worker near url="{url}" model="{model}"\nmemory on embedder=near\n'
            home.write(".config/tokenpolicy/policies/main.kdl", policy)
            rows.append([f"Words and {model}", *recall(home, program, queries)])
    print_table(["Recall at 3", *header[2:], "all"], rows)


if __name__ == "__main__":
    main()
