"""Policies of any size, made of the kinds of rule that teams write."""

from itertools import count, islice

# `@` stands for a part of the repository, so that no two rules are the same.
SHAPES = [
    'tool read; path "**/*.@.lock" "**/@-lock.json"; block "Generated. Search it instead."',
    'tool read edit; path "services/@/generated/**"; block "Edit the schema instead."',
    'tool read; path "logs/@/**/*.log"; lines over=200; warn "Search logs before reading them."',
    'command "terraform apply @" "kubectl delete * @"; ask "This changes a live system."',
    'tool edit; path "src/@/migrations/*.py"; unless { path "__init__.py" }; ask "Applied?"',
    'tool read; path "src/@/**/*.{py,ts}"; tokens over=40_000; warn "Read a range."',
    'tool WebFetch "mcp__@__*"; tier hot; warn "The five-hour window is nearly spent."',
    'tool read; path "src/**/@_*.{snap,golden}"; whole; bytes over=20_000; outline',
    'command "git push * @-release*"; block "Releases go through CI."',
    'tool agent; input subagent_type="@-*"; tier warm; warn "Subagents start with a cold cache."',
    'tool read; any { path "@/dist/"; input file_path="*/@/coverage/*" }; block "Built."',
]
PARTS = ["billing", "search", "accounts", "mobile", "reports", "checkout", "admin"]


def policy(size: int) -> str:
    """Return the text of a policy with this many rules."""
    parts = (f"{part}{turn or ''}" for turn in count() for part in PARTS)
    bodies = (shape.replace("@", part) for part in parts for shape in SHAPES)
    return "".join(
        f"rule team-{number} {{ {body} }}\n" for number, body in enumerate(islice(bodies, size))
    )
