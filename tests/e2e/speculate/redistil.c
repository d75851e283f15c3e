// An option that was off in training traps once it is on. Distilled again from those counts, it no longer does.
// RUN: %fresh && grep -v '^//' %s > survey.c && cc survey.c -o plain && ./plain 3000 log > expected
// RUN: export LOOP=survey.c:$(grep -n 'for (int i' survey.c | cut -d: -f1) OMP_NUM_THREADS=2 HEDDLE_STRIP=64
// RUN: %heddle tune survey.c --args=400 --threads 2 --tolerance 0 --goal 0.5 --confidence 0.8 --force $LOOP=speculate \
// RUN:     --out first | FileCheck %s --check-prefix=SUMMARY
// SUMMARY: speculation (other compilers
// SUMMARY: {{heddle.*}} cc --real=clang-19
// RUN: not grep 'a check is missing' first/report.html
// RUN: grep '"evidence": "guarded"' first/result.json && FileCheck %s --check-prefix=COLD < first/heddle.patch
// COLD: +{{ *}}#pragma heddle parallel cold(note+2:{{[0-9]+}})
//
// RUN: env HEDDLE_COUNTS=before first/program 3000 log | diff expected - && FileCheck %s --check-prefix=BEFORE < before
// BEFORE: "parallel":0,{{.*}}"why":"is cold","cold":["note+2:{{[0-9]+}}"],"traps":{{[1-9][0-9]+}},
//
// RUN: echo '{"format":1,"file":"survey.c","ordin' >> before
// RUN: %heddle tune survey.c --args=400 --threads 2 --tolerance 0 --goal 0.5 --confidence 0.8 --force $LOOP=speculate \
// RUN:     --out second --counts before && grep 'heddle parallel hot(note+2:[0-9]*)$' second/heddle.patch
// RUN: env HEDDLE_COUNTS=after second/program 3000 log | diff expected - && FileCheck %s --check-prefix=AFTER < after
// AFTER: "parallel":{{29[0-9][0-9]|3000}},{{.*}}"sites":[]}
//
// The driver takes the same counts.
// RUN: patch -p1 -o marked.c < first/heddle.patch && mkdir again && mv marked.c again/survey.c
// RUN: %heddle cc -O2 --counts=before again/survey.c -o again/program
// RUN: env HEDDLE_COUNTS=again/after again/program 3000 log | diff expected - && FileCheck %s --check-prefix=AFTER < again/after
//
// `#pragma heddle sequential` keeps tune away.
// RUN: sed -i 's/^.*for (int i/#pragma heddle sequential\n&/' survey.c
// RUN: not %heddle tune survey.c --args=400 --force survey.c:$(grep -n 'for (int i' survey.c | cut -d: -f1)=speculate 2>&1 \
// RUN:     | grep '`#pragma heddle sequential` stands above it'
#include <stdio.h>
#include <stdlib.h>

static unsigned levels[4096], notes[4096];
static int logging;

static void note(int place, unsigned level)
{
    notes[place] = level % 1000;
}

int main(int argc, char **argv)
{
    int count = atoi(argv[1]);
    logging = argc > 2;
    for (int i = 0; i < count; i++) {
        unsigned level = (unsigned)i;
        for (int step = 0; step < 3000; step++)
            level = level * 1664525u + (level >> 7) + 1;
        if (level == 12345)
            break;
        if (logging)
            note(i, level);
        levels[i] = level;
    }
    unsigned digest = 0;
    while (count-- > 0)
        digest = digest * 31 + levels[count] + notes[count];
    printf("%u\n", digest);
    return 0;
}
