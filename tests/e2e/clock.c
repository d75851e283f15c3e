// The fake clock takes times(NULL), as Linux does.
// RUN: %fresh && cc %s -o ticks
// RUN: env LD_PRELOAD=%build/lib/heddle/libheddle_clock.so HEDDLE_CLOCK='3000000000 0' ./ticks | FileCheck %s
// CHECK: 3 s
#include <stdio.h>
#include <sys/times.h>
#include <unistd.h>

int main(void)
{
    printf("%ld s\n", (long)times(NULL) / sysconf(_SC_CLK_TCK));
}
