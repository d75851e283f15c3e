"""Works out dependences by brute force: runs the nests, records every address, and compares iterations."""
import re
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from nests import Block, Input, Kernel, Site, traced, write_program

WORD = 4  # bytes; every access is of whole words
OPERATORS = {"+", "*", "^", "min", "max", "set"}


@dataclass
class Touch:
    iteration: int
    site: Site
    value: int  # after a write


@dataclass
class Invocation:
    """One execution of one loop."""

    line: int
    iterations: int = 0
    conditions_hold: bool = True
    keys: dict[int, list[tuple[int, int]]] = field(default_factory=lambda: defaultdict(list))
    words: dict[int, list[Touch]] = field(default_factory=lambda: defaultdict(list))

    def guards_hold(self) -> bool:
        ranges = [sorted(keys) for keys in self.keys.values()]
        apart = all(a + size <= b for keys in ranges for (a, size), (b, _) in zip(keys, keys[1:]))
        return self.conditions_hold and apart

    def conflicts(self) -> Iterator[list[Touch]]:
        """The history of each word that one iteration writes and another touches."""
        for touches in self.words.values():
            if touches[0].iteration != touches[-1].iteration and any(t.site.kind != "read" for t in touches):
                yield touches

    def excuses(self, touches: list[Touch]) -> set[str]:
        """The roles that would make it right to run the iterations in any order, in spite of this conflict."""
        kinds = {touch.site.kind for touch in touches}
        first = {touch.iteration: touch.site.kind for touch in reversed(touches)}
        last = [*{touch.iteration: touch.value for touch in touches if touch.site.kind != "read"}.values()]
        steps = {(b - a) % 2**32 for a, b in zip(last, last[1:])}
        roles = set()
        if set(first.values()) <= {"write", "set"}:
            roles.add("scratch")
        if len(kinds) == 1 and kinds <= OPERATORS:
            roles.add(f"reduction {min(kinds)}")
        if kinds <= {"+", "read"} and len(last) == self.iterations and len(steps) == 1:
            roles.add("counter")
        return roles


def guard_lines(header: str, guards: list[str]) -> list[str]:
    """Checks the guards as a patch would: before the loop, and the keys only once all else holds."""
    conditions, keys = [], []
    for guard in guards:
        if found := re.fullmatch(r"\[(.*)\) does not overlap \[(.*)\)(, or is the same)?", guard):
            conditions.append(f"APART({found[1]}, {found[2]}, {int(bool(found[3]))})")
        elif found := re.fullmatch(r"the (.*) bytes at (.*) are apart in every iteration", guard):
            keys.append(f"KEY({len(keys)}, {found[2]}, {found[1]});")
        elif found := re.fullmatch(r"(.*) differs in every iteration", guard):
            keys.append(f"KEY({len(keys)}, {found[1]}, 1);")
        else:
            conditions.append(f"({guard})")
    return ["{ int holds = 1;", f"{header} {{ holds = {' && '.join(conditions) or 1}; break; }}",
            f"if (!holds) puts(\"refuse\"); else {header} {{ {' '.join(keys)} }} }}"]


def write_traced(block: Block, lines: list[str], guards: dict[int, list[str]]) -> None:
    if block.counter:
        lines += [f"(void){traced(block.start)};"] * bool(block.start)
        lines.append(f'puts("enter {block.line}");')
        lines += guard_lines(block.header, guards[block.line]) if guards.get(block.line) else []
    lines.append(f"{traced(block.header)} {{")
    lines += ['puts("iterate");'] * bool(block.counter) + [f"(void){traced(block.bound)};"] * bool(block.bound)
    for statement in block.body:
        if isinstance(statement, Block):
            write_traced(statement, lines, guards)
        else:
            lines.append(f"{traced(statement)} COMMIT;")
    lines += ["}"] + ['puts("leave");'] * bool(block.counter)


class Oracle:
    def __init__(self, source: Path, kernels: list[Kernel], sites: list[Site], guards: dict[int, list[str]]) -> None:
        """Writes and builds the recording program. `guards` holds heddle's guards, by the loop's line."""
        self.sites = sites
        self.program = source.with_suffix("")
        table = ", ".join(str(int(site.kind == "read")) for site in sites)
        text = write_program(kernels, lambda nest, lines: write_traced(nest, lines, guards))
        source.write_text(f"{text}const char site_only_reads[] = {{{table}}};\n", encoding="utf-8")
        # The traps show that the generated program is valid on each input, which is all that heddle may assume.
        subprocess.run(["clang++-19" if source.suffix == ".cpp" else "clang-19", "-w", "-include",
                        Path(__file__).parent / "oracle.h", "-fsanitize=array-bounds,signed-integer-overflow",
                        "-fsanitize-trap=all", source, "-o", self.program], check=True)

    def run(self, values: Input) -> Iterator[Invocation]:
        output = subprocess.run([self.program, *values.words()], check=True, capture_output=True, text=True).stdout
        active: list[Invocation] = []
        for event, *words in map(str.split, output.splitlines()[:-1]):
            numbers = [int(word) for word in words]
            if event == "access":
                site, address, size, value = numbers
                for loop in active:
                    for word in range(address, address + size, WORD):
                        loop.words[word].append(Touch(loop.iterations, self.sites[site], value))
            elif event == "iterate":
                active[-1].iterations += 1
            elif event == "enter":
                active.append(Invocation(numbers[0]))
            elif event == "refuse":
                active[-1].conditions_hold = False
            elif event == "key":
                active[-1].keys[numbers[0]] += [(numbers[1], numbers[2])] * (numbers[2] > 0)
            else:
                yield active.pop()
