#include <stdio.h>
#include <stdlib.h>

static unsigned long scramble(unsigned long rounds, unsigned long modulus)
{
    unsigned long state = 1;
    for (unsigned long i = 0; i < rounds; i++)
        state = (state * 48271 + i) % modulus;
    return state;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    printf("%lu\n", scramble(strtoul(argv[1], NULL, 10), strtoul(argv[2], NULL, 10)));
    return 0;
}
