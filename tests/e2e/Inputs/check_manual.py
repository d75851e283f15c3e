"""check_manual.py HEDDLE, run at the top of the tree: lists what the manual lacks or links to in vain."""
import re
import subprocess
import sys
from pathlib import Path
from typing import Iterator


def help_text(*command: str) -> str:
    return subprocess.run([sys.argv[1], *command, "--help"], capture_output=True, text=True, check=True).stdout


def prose(page: Path) -> str:
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text())


def anchors(page: Path) -> list[str]:
    return [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in re.findall(r"(?m)^#+ (.*)", prose(page))]


def faults() -> Iterator[str]:
    readme, pages = Path("README.md"), sorted(Path("docs").glob("*.md"))
    yield from (f"README.md does not list {page}" for page in pages if f"({page})" not in readme.read_text())
    for page in [readme, *pages]:
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                yield f"{page} links to {name}#{anchor}"

    manual = "".join(page.read_text() for page in pages)
    for command in re.findall(r"(?m)^  ([a-z+]+)  ", help_text()):
        if f"heddle {command}" not in Path("docs/reference.md").read_text():
            yield f"the reference lacks heddle {command}"
    for command in "scan", "tune", "verify", "apply":
        for option in re.findall(r"(?m)^  (--[a-z-]+)", help_text(command)):
            if not re.search(f"{option}(?![a-z-])", manual):
                yield f"the manual lacks {option}"


sys.exit("\n".join(sorted(set(faults()))) or 0)
