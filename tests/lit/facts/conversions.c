// A cast between signed and unsigned leaves no instruction, but a guard must still make it.
// RUN: %fresh && python3 %S/Inputs/facts.py %heddle %s --args="64" | FileCheck %s
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    int n = atoi(argv[1]), longest = 1000;
    unsigned limit = atoi(argv[1]);
    signed char letter = argv[1][0];
    unsigned char byte = argv[1][1];
    double *a = calloc(n + 100, sizeof *a);
    int *key = calloc(n, sizeof *key);
    for (int i = 0; i < n; i++)
        key[i] = i;

    // CHECK-LABEL: hashed: map guarded
    // CHECK: hazard index: (long)((unsigned)key[i] % 100) differs
    for (int i = 0; i < n; i++) // hashed
        a[(unsigned)key[i] % 100] = i;

    // CHECK-LABEL: largest: map guarded
    // CHECK: hazard untried: (unsigned)(long)limit != (unsigned)(-1)
    for (int i = 0; i < n; i++) { // largest
        if (limit == UINT_MAX)
            a[0] += 1;
        a[i] += 2;
    }

    // CHECK-LABEL: high_letter: map guarded
    // CHECK: hazard untried: (unsigned char)letter <= 127
    for (int i = 0; i < n; i++) { // high_letter
        if ((unsigned char)letter > 127)
            a[0] += 1;
        a[i] += 2;
    }

    // CHECK-LABEL: high_byte: map guarded
    // CHECK: hazard untried: {{.*}}(signed char)byte{{.*}} >= 0
    for (int i = 0; i < n; i++) { // high_byte
        if ((signed char)byte + 1 < 0)
            a[0] += 1;
        a[i] += 2;
    }

    // CHECK-LABEL: high_word: map guarded
    // CHECK: hazard untried: (int)(long)limit >= 0
    for (int i = 0; i < n; i++) { // high_word
        if ((int)limit < 0)
            a[0] += 1;
        a[i] += 2;
    }

    // CHECK-LABEL: as_declared: map guarded
    // CHECK: hazard untried: byte <= 200
    // CHECK: hazard untried: letter >= 0
    for (int i = 0; i < n; i++) { // as_declared
        if (byte > 200 || letter < 0)
            a[0] += 1;
        a[i] += 2;
    }

    // No key exceeds the INT_MIN that a thread's copy would start from.
    // CHECK-LABEL: converted_maximum:
    // CHECK-NOT: longest=reduction
    // CHECK: end
    for (int i = 0; i < n; i++) // converted_maximum
        if ((size_t)key[i] > longest)
            longest = key[i];
    printf("%f %d\n", a[3], longest);
}
