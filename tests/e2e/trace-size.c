// A size that is fixed at compile time: the small build is traced, and its verdict serves the large one.
// RUN: %fresh && cp %s prog.c
// RUN: %heddle tune --build "cc -O2 -DN=300 prog.c -o prog" --run ./prog --trace-build "cc -O2 -DN=6 prog.c -o prog" \
// RUN:     --threads 2 --budget 1 --force prog.c:14=parallel | FileCheck %s
// RUN: cc -O2 -DN=300 prog.c -o original && ./original > expected
// RUN: env OMP_NUM_THREADS=3 heddle-out/program | diff expected -
// CHECK: prog.c:14 {{.*}}tested
#include <stdio.h>

static long grid[N][N], row[N];

int main(void)
{
    for (int i = 0; i < N; i++) {
        for (int j = 0; j < N; j++)
            row[j] = i * j % 17;
        for (int j = 0; j < N; j++)
            grid[i][j] = row[j] + row[N - 1 - j];
    }
    printf("%ld %ld\n", grid[N - 1][N / 2], grid[N / 3][1]);
}
