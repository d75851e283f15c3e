// Products of matrices, in the textbook's loop order.
// usage: product ROUNDS
#include <stdio.h>
#include <stdlib.h>

enum { N = 512 };
static double a[N][N], b[N][N], c[N][N];

int main(int argc, char **argv)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            a[i][j] = b[j][i] = (i * 3 + j) % 11 / 4.0;
    for (int round = argc > 1 ? atoi(argv[1]) : 1; round > 0; round--)
        for (int i = 0; i < N; i++)
            for (int j = 0; j < N; j++)
                for (int k = 0; k < N; k++)
                    c[i][j] += a[i][k] * b[k][j];
    printf("%.6g %.6g\n", c[17][301], c[N - 1][5]);
    return 0;
}
