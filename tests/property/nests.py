"""Random loop nests, and the program that calls them.

A nest is written once, with each access to memory between marks: «7:g[i]» is access number 7. The program that heddle
sees has the marks removed. The oracle's program turns them into calls that record the address.
"""
import random
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

# Subscripts stay within these distances of the middle of a dimension, for any input.
ROW, LINE = 48, 256
MOST_TRIPS = 9


@dataclass(frozen=True)
class Site:
    """One access. `kind` is read, write, twist (both), or the operator of an update."""

    variable: tuple[str, ...]  # the names on the way to it: ("r", "x") for r[i].x
    kind: str


@dataclass
class Block:
    """An `if`, or with `counter` a loop. Plain statements are strings."""

    header: str
    body: list["Block | str"]
    counter: str = ""
    bound: str = ""  # a marked read that the header repeats in each iteration
    start: str = ""  # one that it makes at the start
    line: int = 0  # in the program that heddle sees


@dataclass
class Kernel:
    name: str
    nest: Block
    arguments: str
    spoils_indices: bool
    loops: list[Block] = field(default_factory=list)


@dataclass(frozen=True)
class Input:
    n: int
    m: int
    k: int
    flag: int
    shift: int  # between pointers that may alias
    tangle: int  # 0: indices and rows are distinct; otherwise the seed of their duplicates

    def words(self) -> list[str]:
        return [str(value) for value in vars(self).values()]


# The only input that heddle traces. It hides as many dependences as it can.
TRACED_INPUT = Input(n=6, m=9, k=9, flag=0, shift=200, tangle=0)


def unseen_inputs(rng: random.Random, count: int) -> list[Input]:
    return [
        Input(
            n=rng.choice([2, 3, 5, 8, MOST_TRIPS, MOST_TRIPS]),
            m=rng.choice([0, 1, 2, 3, 5, MOST_TRIPS]),
            k=rng.choice([-2, -1, 0, 0, 1, 2, 3, 8]),
            flag=rng.choice([0, 1, 1]),
            shift=rng.choice([-9, -2, -1, 0, 1, 2, 5, 8, 200, 200]),
            tangle=rng.choice([0, rng.randrange(1, 100)]),
        )
        for _ in range(count)
    ]


class Generator:
    def __init__(self, seed: int, cxx: bool) -> None:
        self.rng = random.Random(seed)
        self.cxx = cxx
        self.sites: list[Site] = []
        self.counters: list[str] = []
        self.loops: list[Block] = []
        self.arrays: list[str] = []
        self.used: set[str] = set()

    def pick(self, weights: dict[str, float]) -> str:
        return self.rng.choices(list(weights), list(weights.values()))[0]

    def mark(self, lvalue: str, kind: str) -> str:
        outline = lvalue
        while "[" in outline:
            outline = re.sub(r"\[[^][]*\]", "", outline)
        self.sites.append(Site(tuple(re.findall(r"[a-z]\w*", outline)), kind))
        return f"«{len(self.sites) - 1}:{lvalue}»"

    def once(self, feature: str) -> bool:
        fresh = feature not in self.used
        self.used.add(feature)
        return fresh

    def counter(self) -> str:
        return self.rng.choice([*self.counters, self.counters[-1]])

    def short_subscript(self, i: str) -> str:
        """Within ROW of zero."""
        c, other = self.rng.randint(1, 3), self.counter()
        form = self.pick({
            f"{i}": 30, f"{i} + {c}": 4, f"{i} - {c}": 4, f"2 * {i}": 2, f"2 * {i} + {c}": 2, f"3 * {i} - {c}": 1,
            f"n - {i}": 1, f"-{i}": 1, f"{i} + k": 3, f"{i} + n": 1, f"{i} + {other}": 1, f"{i} - {other}": 1,
            f"{c}": 2, "k": 1, f"{i} / 2": 0.5, f"{i} % 7": 0.5, f"({i} & 7)": 0.5, f"({i} ^ 1)": 0.3,
            f"({i} + 1) % (m + 1)": 0.5, f"abs({i} - 7)": 0.3, f"({i} < 7 ? {i} : {c})": 0.5, f"{i} * flag": 0.3,
            f"(unsigned char)(32 * {i}) / 32": 0.3, "index": 4,
        })
        if form != "index":
            return form
        return self.mark(f"idx[{self.rng.choice([i, i, i, f'{i} + 1', f'{i} / 2'])}]", "read")

    def long_subscript(self) -> str:
        """Within LINE of zero."""
        i, j = self.counters[0], self.counters[-1]
        nested = 6 if i != j else 0.3
        form = self.pick({
            "short": 20, f"{i} * m + {j}": nested, f"{i} * n + {j}": nested, f"{i} * 8 + {j}": nested / 2,
            f"{j} * n + {i}": nested / 2, f"{i} * m + {j} + 1": nested / 4, f"({i} - 1) * n + {j}": nested / 4,
            f"{i} * ({i} + 1) / 2 + {j}": nested / 3, f"{j} * k": 1, f"{j} * {j}": 0.3, f"{j} * ({j} - 13)": 0.3,
            "c": 6 if "counter" in self.used else 0,
        })
        if form == "short":
            return self.short_subscript(self.counter())
        return self.mark("c", "read") if form == "c" else form

    def element(self) -> str:
        """An lvalue of type unsigned, in one of the few arrays that this kernel uses, so that accesses meet."""
        array = self.rng.choice(self.arrays)
        row, column = self.short_subscript(self.counters[0]), self.short_subscript(self.counters[-1])
        if array in ("p", "q"):
            return f"{array}[{self.long_subscript()}]"
        if array in ("g", "h", "x", "y"):
            return f"{array}[{LINE} + {self.long_subscript()}]"
        if array == "r":
            return f"r[{row}].{self.rng.choice(['a', 'b', 'v[1]', f'v[{self.counters[-1]} % 3]'])}"
        if array == "tmp":
            return f"tmp[{ROW} + {column}]"
        return f"{array}[{ROW} + {row}][{ROW} + {column}]"

    def lvalue(self, scalars: float) -> str:
        return self.rng.choice(["s", "s", "total"]) if self.rng.random() < scalars else self.element()

    def value(self) -> str:
        """It is halved at the end, so that it is never an update of the statement's target by accident."""
        terms = [self.counter()]
        for _ in range(self.rng.choice([0, 1, 1, 2])):
            kind = self.pick({"memory": 12, "input": 8, "call": 1, "draw": 0.2, "t": 5 * ("temporary" in self.used)})
            if kind == "memory":
                terms.append(self.mark(self.lvalue(0.05), "read"))
            elif kind == "input":
                terms.append(f"input[{LINE} + {self.long_subscript()}]")
            elif kind == "call":
                terms.append(f"get(&{self.mark(self.element(), 'read')})")
            else:
                terms.append(f"draw(&{self.mark('state', 'twist')})" if kind == "draw" else self.mark("t", "read"))
        return f"(1u + {' + '.join(terms)}) / 2"

    def update(self) -> str:
        target, value = self.lvalue(0.5), self.value()
        plain = unmarked(target)
        kind, form = self.rng.choice([
            *[("+", "{} += {value};")] * 4, ("+", "{} -= {value};"), ("+", "{} = {value} + {plain};"),
            ("+", "add(&{}, {value});"), ("^", "{} ^= {value};"), ("*", "{} *= {value} | 1;"),
            ("max", "{{ unsigned u = {value}; if (u > {}) {plain} = u; }}"),
            ("min", "{{ unsigned u = {value}; {} = u < {plain} ? u : {plain}; }}"),
            ("twist", "{} = {value} - {plain};"), ("twist", "{} = 3 * {plain} + {value};"),
        ])
        return form.format(self.mark(target, kind), value=value, plain=plain)

    def call(self) -> str:
        if self.rng.random() < 0.7 or "r" in self.arrays:
            callee = self.rng.choice(["put", "put_deep", "put_chosen"])
            return f"{callee}(&{self.mark(self.element(), 'write')}, {self.value()}, m);"
        target = self.mark(self.element(), "write").replace(":", ":2:", 1)
        return f"memset(&{target}, {self.value()}, 2 * sizeof(unsigned));"

    def condition(self) -> str:
        i = self.counter()
        form = self.pick({"flag": 5, "!flag": 1, "k > 3": 1, "k < 3": 1, f"{i} > 6": 1, f"{i} == k": 1, f"{i} > 0": 1,
                          f"{i} % 2": 1, f"{i} != {self.counters[0]}": 0.5, f"input[{i}] & 4": 2, "memory": 1})
        return f"{self.mark(self.lvalue(0.2), 'read')} & 2" if form == "memory" else form

    def statement(self) -> Block | str:
        kind = self.pick({
            "assign": 10, "update": 5, "if": 3 * (len(self.used) < 5), "call": 1.5, "temporary": 2, "counter": 1,
            "loop": 5 * (len(self.counters) < 2), "set": 0.3, "walk": 0.4, "reindex": 0.2, "continue": 0.3,
        })
        if kind == "update":
            return self.update()
        if kind == "call":
            return self.call()
        if kind == "loop":
            return self.loop()
        if kind == "if":
            self.used.add(f"if {len(self.used)}")
            return Block(f"if ({self.condition()})", [self.statement()])
        if kind == "continue":
            return Block(f"if ({self.condition()})", [self.statement(), "continue;"])
        if kind == "set":
            return f"{self.mark('found', 'set')} = 1;"
        if kind != "assign" and self.once(kind):
            return self.special_statement(kind)
        return f"{self.mark(self.element(), 'write')} = {self.value()};"

    def special_statement(self, kind: str) -> str:
        """One that a kernel has at most once."""
        if kind == "temporary":
            return f"{self.mark('t', 'write')} = {self.value()};"
        if kind == "counter":
            return f"{self.mark('c', '+')} += {self.rng.choice([1, 1, 2, -1, 'flag'])};"
        if kind == "walk":
            return f"{self.mark('w[0]', 'write')} = {self.value()}; COMMIT; {self.mark('w', '+')}++;"
        return f"{self.mark(f'idx[{self.counter()} + 1]', 'write')} = {self.value()} % 8;"

    def loop(self) -> Block:
        """Its counter stays between 0 and MOST_TRIPS."""
        i, outer = "ij"[len(self.counters)], self.counters[0] if self.counters else ""
        end = self.pick({"n": 8, "m": 4 if outer else 1, "8": 2, "n - 1": 1, outer: 2 * bool(outer), "memory": 0.2})
        end = "(int)(g[260] % 8)" if end == "memory" else end
        start = self.pick({"0": 8, "1": 2, outer: bool(outer), f"{outer} + 1": bool(outer)})
        kind = self.pick({"int": 6, "long": 1})
        header = self.pick({
            f"{kind} {i} = {start}; {i} < {end}; {i}++": 12,
            f"{kind} {i} = {start}; {i} <= {end}; {i} += {self.rng.randint(1, 3)}": 2,
            f"{kind} {i} = {end} - 1; {i} >= {start}; {i}--": 2,
            f"{kind} {i} = 8; {i} > {start}; {i} -= 2": 0.5,
            f"{kind} {i} = 1; {i} < {end}; {i} *= 2": 0.2,
        })
        read = self.mark("g[260]", "read") if "g[" in header else ""
        loop = Block(f"for ({header})", [], i, bound=read if "g[" in header.split(";")[1] else "", start=read)
        self.loops.append(loop)
        self.counters.append(i)
        loop.body = [self.statement() for _ in range(self.rng.choice([1, 1, 2, 2, 3]))]
        self.counters.pop()
        return loop

    def kernel(self, name: str) -> Kernel:
        arrays = ["g", "h", "p", "p", "q", "r", "grid", "tmp", "rows", *(["x", "y", "table"] * 2 if self.cxx else [])]
        self.arrays = self.rng.choice([["p", "q"], ["p", "g"], *[self.rng.sample(arrays, 1 + i % 3) for i in range(9)]])
        self.loops, self.used = [], set()
        nest = self.loop()
        arguments = [
            self.rng.choice(["n, m, k, flag", "n, m, k, flag", "n, n, k, flag", "n, m, 1, flag", "8, 8, k, 0"]),
            self.rng.choice(["first, second", "first, first + shift", "first, shift > 99 ? second : first + shift",
                             "first, first", "first, first + 1", f"shift > 99 ? first : g + {LINE} + shift, second"]),
            "indices",
            self.rng.choice(["records", "records", "(Record *)first"]),
            self.rng.choice(["owned", "carved", "patched"]),
        ]
        if self.cxx:
            arguments.append(self.rng.choice(["left, right", "left, left", "left, shift > 99 ? right : left"]))
        return Kernel(name, nest, ", ".join(arguments), "reindex" in self.used, self.loops)


def unmarked(text: str) -> str:
    return re.sub(r"«\d+:(2:)?|»| COMMIT;", "", text)


def traced(text: str) -> str:
    return re.sub(r"«(\d+):(2:)?", lambda mark: f"AT({mark[1]}, {2 if mark[2] else 1}, ", text).replace("»", ")")


def write_program(kernels: list[Kernel], write_nest: Callable[[Block, list[str]], None]) -> str:
    """`write_nest` appends the lines of a nest to those so far."""
    before, between, after = (Path(__file__).parent / "frame.c.in").read_text(encoding="utf-8").split("@@\n")
    lines = before.splitlines()
    for kernel in kernels:
        # Compilers take long over one huge main. heddle's own inlining pays no heed to the attribute.
        lines += [f"__attribute__((noinline)) static unsigned {kernel.name}(PARAMETERS)", "{",
                  f"    unsigned s = 1, t = 2, found = 0, tmp[{2 * ROW}] = {{0}}, *w = q;", "    int c = 0;"]
        write_nest(kernel.nest, lines)
        lines += [f"    return s + t + found + tmp[{ROW} + n] + c + *w;", "}", ""]
    lines += between.splitlines()
    for kernel in kernels:
        lines.append(f"    result += {kernel.name}({kernel.arguments});")
        lines += ["    fill_indices(indices, tangle);"] * kernel.spoils_indices
    return "\n".join(lines) + "\n" + after


def write_plain(block: Block, lines: list[str], depth: int = 1) -> None:
    indent = "    " * depth
    lines.append(f"{indent}{unmarked(block.header)} {{")
    block.line = len(lines)
    for statement in block.body:
        if isinstance(statement, Block):
            write_plain(statement, lines, depth + 1)
        else:
            lines.append(f"{indent}    {unmarked(statement)}")
    lines.append(f"{indent}}}")
