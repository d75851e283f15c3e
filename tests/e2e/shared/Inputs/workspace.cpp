#include <cstdio>
#include <cstdlib>

#ifndef WIDTH
#define WIDTH 16
#endif

struct pair {
    double left, right;
};

// The trace alone shows that the two buffers are refilled, and only their declarations tell how long they are.
static void shuffle(int step, pair *from, pair *to)
{
    for (int i = 0; i < WIDTH; i++) {
        pair p = from[i * step % WIDTH];
        to[(i * i + i) / 2 % WIDTH].left = p.left + p.right;
        to[(i * i + i) / 2 % WIDTH].right = p.left - p.right;
    }
}

static void transform(int n, pair *rows, pair *first, pair *second)
{
    for (int r = 0; r < n; r++) { // force
        for (int i = 0; i < WIDTH; i++)
            first[i] = rows[r * WIDTH + i];
        shuffle(3, first, second);
        shuffle(5, second, first);
        for (int i = 0; i < WIDTH; i++)
            rows[r * WIDTH + i] = first[i];
    }
}

int main(int, char **argv)
{
    int n = atoi(argv[1]);
    pair *rows = new pair[n * WIDTH + 1], first[WIDTH], second[WIDTH];
    for (int i = 0; i < n * WIDTH; i++)
        rows[i] = pair{i * 0.5, i % 7 * 1.0};
    transform(n, rows, first, second);
    double sum = 0;
    for (int i = 0; i < n * WIDTH; i++)
        sum += rows[i].left * (i % 5) - rows[i].right;
    printf("%.1f\n", sum);
    delete[] rows;
}
