"""Random programs of recursion and long calls, valid as C and as C++, for the move `tasks`.

Each function divides a range or a tree, or branches. Most of its statements keep to their part; some reach beyond it,
always or only on inputs that are not traced.
"""
import random

from drawing import expand, framed, lay_out

# Each is a function and its first call. `self` is its name, and GROUP(a|b) its calls of itself with those arguments.
FUNCTIONS = [
    ("unsigned self(unsigned *a, int lo, int hi)\n{\nunsigned r = 1;\nif (hi - lo < 3) {\nfor (int i = lo; i < hi; i++) {\n"
     "LEAF\n}\nreturn r;\n}\nint mid = (lo + hi) / 2;\nBETWEEN\nGROUP(a, lo, MID|a, MID, hi)\nBETWEEN\nreturn r;\n}",
     "self(ARRAY, 0, n)"),
    ("unsigned self(unsigned *a, int lo, int hi)\n{\nunsigned r = 1;\nif (lo > hi)\nreturn 0;\nint i = lo + (hi - lo) / 2;\n"
     "LEAF\nGROUP(a, lo, i - 1|a, i + 1, hi)\nreturn r;\n}", "self(ARRAY, 0, n - 1)"),
    ("unsigned self(unsigned *a, int hi)\n{\nunsigned r = 1;\nint lo = 0, mid = hi / 2;\nif (hi < 4) {\n"
     "for (int i = 0; i < hi; i++) {\nLEAF\n}\nreturn r;\n}\nGROUP(a, MID|a + mid, hi - mid)\nBETWEEN\nreturn r;\n}",
     "self(ARRAY, n)"),
    ("unsigned self(unsigned *a, int lo, int size)\n{\nunsigned r = 1;\nint third = size / 3, hi = lo + size;\nif (size < 4) {\n"
     "for (int i = lo; i < hi; i++) {\nLEAF\n}\nreturn r;\n}\n"
     "GROUP(a, lo, third|a, lo + third, third|a, lo + 2 * third, size - 2 * third)\nreturn r;\n}", "self(ARRAY, 0, n)"),
    ("unsigned self(unsigned *a, int lo, int hi)\n{\nunsigned r = 1;\nif (lo >= hi)\nreturn r;\nint i = lo, j = hi;\n"
     "unsigned pivot = a[(lo + hi) / 2];\nwhile (i <= j) {\nwhile (a[i] < pivot)\ni++;\nwhile (a[j] > pivot)\nj--;\n"
     "if (i <= j) {\nunsigned held = a[i];\na[i++] = a[j];\na[j--] = held;\n}\n}\nSIDE\nGROUP(a, lo, j|a, i, hi)\nreturn r;\n}",
     "self(ARRAY, 0, n - 1)"),
    *[("unsigned self(tree *t)\n{\nunsigned r = 1;\nif (!t)\nreturn 0;\nVISIT\nGROUP(t->left|t->right)\nVISIT\nreturn r;\n}",
       "self(top)")] * 2,
    ("unsigned self(unsigned depth, unsigned x)\n{\nunsigned r = x % 5;\nif (depth < 2)\nreturn r;\nSIDE\n"
     "GROUP(depth - 1, x * 3|depth - 2, x + SALT)\nreturn r;\n}", "self((unsigned)n % 9 + 4, seed)"),
    ("unsigned self(unsigned depth, unsigned x)\n{\nunsigned r = 0, own[4] = {x, 1, 2, 3};\nif (depth == 0) {\nSIDE\n"
     "return x % 7;\n}\nfor (unsigned i = 0; i < 4; i++) {\nBRANCH\n}\nreturn r + own[0];\n}", "self((unsigned)n % 3 + 3, seed)"),
    ("unsigned part(unsigned *a, int lo, int hi)\n{\nunsigned r = 1;\nfor (int i = lo; i < hi; i++) {\nLEAF\n"
     "a[i] = mix(a[i] + r, 9);\nr = r * 3 + a[i];\n}\nreturn r;\n}\n"
     "static unsigned self(unsigned *a, unsigned *b, int n)\n{\nunsigned r = 1;\nPARTS\nreturn r;\n}",
     "self(ARRAY, flag ? ARRAY : gb, n)"),
]

WORDS = {
    "ARRAY": ["ga", "heap"],
    "MID": ["mid"] * 9 + ["mid + (flag && hi - mid > 2)"],
    "LEAF": [*["a[i] = mix(a[i], 9);", "r += mix(a[i], 9);", "a[i] += r++;"] * 3, "a[i] ^= gb[i];", "a[i] += a[i + shift];",
             "a[i] += a[i + 1];", "if (flag)\na[i + 1]++;", "a[gb[i] * shift + i]++;", "gb[i] = a[i]++;", "SIDE"],
    "BETWEEN": ["", "", "SIDE", "a[lo] += a[hi - 1];", "a[mid] = a[mid] * 3 + r;",
                "for (int i = lo; i < hi; i++)\naside[i] = a[hi - 1 - (i - lo)];\nmemcpy(a + lo, aside + lo, sizeof *a * (size_t)(hi - lo));",
                "if (flag)\na[hi] += r;"],
    "VISIT": [*["", "t->value = mix(t->value, 9);", "t->sum = r;", "r += t->value;"] * 2, "SIDE",
              "if (t->left)\nt->left->value += t->value;", "if (t->parent)\nt->sum += t->parent->value;",
              "if (flag && t->parent)\nt->parent->sum = t->parent->sum * 3 + t->value;",
              "{\ntree *held = t->left;\nt->left = t->right;\nt->right = held;\n}"],
    "SIDE": ["", "", "", "count++;", "count += r;", "if (r > most)\nmost = r;", "if (flag)\ncount = count * 3 + r;",
             "count++;\nif (flag)\nr += count;", "r += draw() % 3;", 'if (flag)\nprintf("%u\\n", r);',
             "r += memo[r % 64]++;", "{\nunsigned *own = (unsigned *)malloc(sizeof *own);\n*own = mix(r, 3);\nr = *own;\nfree(own);\n}"],
    "SALT": ["1", "r", "r++", "draw() % 2 * (unsigned)flag"],
    "BRANCH": [*["r += self(depth - 1, x * 5 + i);"] * 2, "if ((x + i) % 3)\nr += self(depth - 1, x * 5 + i);",
               "if ((x + i) % 3 == 0)\ncontinue;\nunsigned next = mix(x + i, 2);\nr ^= self(depth - 1, next);",
               "own[i] = self(depth - 1, x + i);", "r = r * 3 + self(depth - 1, x + i);", "x += 2;\nr += self(depth - 1, x);",
               "board[depth] = i;\nr += self(depth - 1, x + board[depth + 1]);", "self(depth - 1, x + i);",
               "unsigned got = self(depth - 1, x + i);\nif (got > r)\nr = got;",
               "r += self(depth - 1, x + i);\nif (flag && r > 40)\nbreak;"],
    "PARTS": ["part(a, 0, n);\npart(b, 0, n);", "r = part(a, 0, n / 2);\nr += part(a, n / 2 - shift * (n > 1), n);",
              "unsigned first = part(a, 0, n);\nunsigned second = part(b, 0, n);\nr = first * 3 + second;",
              "part(ga, 0, n);\nif (n > 1)\npart(heap, 0, n);\nr = part(b, 0, n);"],
}


def write_group(arguments: list[str], rng: random.Random) -> str:
    calls = [f"self({each})" for each in arguments]
    forms = [
        [f"{call};" for call in calls],
        [f"r += {call};" for call in calls],
        [f"if (r % 5 != {index})\nr += {call};" for index, call in enumerate(calls)],
        [f"if (flag < 2)\n{call};" for call in calls],
        [f"r = r * 3 + {call};" for call in calls],
        [*(f"unsigned got{index} = {call};" for index, call in enumerate(calls)), "r += got0 * 3 - got1;"],
    ]
    return "\n".join(rng.choice(forms))


def write_function(number: int, rng: random.Random) -> tuple[str, str]:
    function, call = (expand(part, WORDS, rng) for part in rng.choice(FUNCTIONS))
    head, group, rest = function.partition("GROUP(")
    if group:
        arguments, _, tail = rest.partition(")\n")
        function = head + write_group(arguments.split("|"), rng) + "\n" + tail
    # The order of calls within one statement is unspecified, so only a function without effects has them there.
    if rng.random() < 0.1:
        function = ("unsigned self(unsigned depth, unsigned x)\n{\nif (depth < 2)\nreturn mix(x, 5);\n"
                    f"return self(depth - 1, x + 1) {rng.choice(['+', '-', '* 3 ^'])} self(depth - 2, x * 3);\n}}")
        call = "self((unsigned)n % 9 + 4, seed)"
    function, call = (text.replace("self(", f"kernel{number}(").replace("part(", f"part{number}(") for text in (function, call))
    return lay_out("static " + function, rng), f"top = reset(n, seed), result = {call}, show({number}, result, top);"


def write_program(seed: int, kernels: int) -> tuple[str, str]:
    rng = random.Random(seed)
    written = [write_function(number, rng) for number in range(kernels)]
    return framed("calls.c.in", [function for function, _ in written], [call for _, call in written])
