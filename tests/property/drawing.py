"""What the generators of whole programs share: drawing words, laying code out, and putting it into a frame."""
import random
import re
from pathlib import Path

# A program takes SIZE, SEED and FLAG. An odd SEED gives repeated keys, and FLAG wakes code that the traced input skips.
TRACED_INPUT = "40 2 0"
UNSEEN_INPUTS = ["0 2 0", "1 3 1", "2 4 0", "7 5 0", "61 6 1", "600 7 1", "600 8 0", "90 10 0", "90 12 0"]


def expand(template: str, words: dict[str, list[str]], rng: random.Random) -> str:
    """Replaces each word in capitals by one of its meanings, drawn afresh at each use."""
    return re.sub(r"\b[A-Z][A-Z0-9_]*\b",
                  lambda word: expand(rng.choice(words[word[0]]), words, rng) if word[0] in words else word[0], template)


def indented(code: str) -> list[str]:
    lines, depth, hanging = [], 0, 0
    for line in filter(None, code.split("\n")):
        depth -= line.startswith("}")
        lines.append("    " * (depth + hanging) + line)
        depth += line.endswith("{")
        hanging = 0 if line.endswith(("{", "}", ";", ":")) or depth == 0 else hanging + 1
    return lines


def lay_out(code: str, rng: random.Random) -> str:
    """In one of the ways that people type: plain, with tabs and braces on their own lines, commented, or dense."""
    lines = indented(code)
    style = rng.choice(["plain"] * 5 + ["braces", "comments", "dense"])
    if style == "braces":
        lines = [re.sub(r"^(\s*)(\S.*) \{$", r"\1\2\n\1{", line).replace("    ", "\t") for line in lines]
    elif style == "comments":
        lines = [line + rng.choice(["", " // }", " /* for (;;) { */", "\n// é;"]) for line in lines]
    elif style == "dense":
        lines = ["".join(line.strip() + rng.choice(" \n") for line in lines)]
    return "\n" + "\n".join(lines) + "\n"


def framed(frame: str, functions: list[str], calls: list[str]) -> tuple[str, str]:
    """The texts of frame.h and of the program that includes it."""
    head, middle, tail = Path(__file__).with_name(frame).read_text(encoding="utf-8").split("@@\n")
    return head, '#include "frame.h"\n' + "".join(functions) + middle + "".join(f"    {call}\n" for call in calls) + tail
