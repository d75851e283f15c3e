// A comparison of an allocated pointer with another is an ordinary error, whose exit waits for the earlier output.
// RUN: %fresh && python3 %S/Inputs/split.py %heddle %s "40 99" "40 30" "40 0"
// RUN: FileCheck %s < heddle-out/heddle.patch
// CHECK: wait_for_turn();
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static unsigned parse(const char *field)
{
    char *text = strdup(field), *end;
    unsigned x = strtoul(text, &end, 10);
    if (text == end)
        exit(3);
    free(text);
    for (int round = 0; round < 3000; round++)
        x = (x ^ x >> 13) * 2654435761u + 7u;
    return x;
}

int main(int argc, char **argv)
{
    int n = atoi(argv[1]), bad = atoi(argv[2]);
    for (int i = 0; i < n; i++) // force: queue:overlapped
        printf("%u\n", parse(i == bad ? "x" : "12"));
    return 0;
}
