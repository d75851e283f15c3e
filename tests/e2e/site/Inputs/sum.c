#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    long n = argc > 1 ? atol(argv[1]) : 1000, total = 0;
    for (long i = 0; i < n; i++)
        total += i * i % 7;
    printf("%ld\n", total);
    return 0;
}
