/* Storage moves and guards, in C89 with tabs. A comment that starts with @ gives the facts of the loop below it. */
#include <stdio.h>
#include <stdlib.h>

#define SIZE 1100
static int a[SIZE], b[SIZE];

struct totals {
	long sum;
	int most, scale, seen;
};

struct point {
	int x, y;
};

static void show(const char *name, long first, long second)
{
	unsigned long digest = 0;
	int i;
	for (i = 0; i < SIZE; i++) {
		digest = digest * 31 + (unsigned long)a[i];
		a[i] = 0;
	}
	printf("%s %lu %ld %ld\n", name, digest, first, second);
}

static void scratch(int n)
{
	int i, j, t, last = -5, found = -7, row[4];
	struct point at = {0, 9}, hit = {-1, -1};
	/*@ counter i; scratch t; scratch j; scratch row[]; expect private(t, j, row) */
	for (i = 0; i < n; i++) {
		for (j = 0; j < 4; j++)
			row[j] = i + j;
		t = row[i % 4];
		a[i] = t;
	}
	show("private", 0, 0);
	/*@ counter i; scratch at.x; scratch last live always; expect firstprivate(at, last) */
	for (i = 0; i < n; i++) {
		at.x = i;
		last = at.x * at.y;
		a[i] = last;
	}
	show("last", last, 0);
	/*@ counter i; scratch found live; scratch hit.x live; scratch hit.y; force schedule:dynamic,3 */
	for (i = 0; i < n; i++) {
		struct point here;
		here.x = i;
		here.y = b[i];
		if (b[i] == 3)
			found = i;
		else if (b[i] == 5) hit = here;
	}
	show("conditional", found, hit.x);
}

static void reductions(int n, struct totals *out, struct totals *absent)
{
	int i, bits = 0, any = 0, all = 1, state = 5, bins[3] = {1, 2, 3}, which = n % 3;
	unsigned product = 3;
	struct totals t = {10, -1, 2, 0};
	/*@ counter i; reduction bits xor; reduction product multiply; reduction any set=1; reduction all set=0;
	    reduction state set=-2; expect reduction(|| : any) */
	for (i = 0; i < n; i++) {
		bits ^= b[i] << 2;
		product *= 2u * b[i] + 1;
		if (b[i] == 12)
			any = 1;
		all = all && b[i] < 12;
		if (i == 6)
			state = -2;
	}
	show("scalars", bits + product, any * 100 + all * 10 + state);
	/*@ counter i; reduction t.sum add; reduction t.most max; scratch t.seen; reduction bins[] add */
	for (i = 0; i < n; i++) {
		t.seen = b[i] * t.scale;
		t.sum -= t.seen;
		bins[which] += 2;
		if (b[i] > t.most)
			t.most = b[i];
	}
	show("members", t.sum, t.most + bins[which]);
	/*@ counter i; reduction out->sum add; reduction out->most max; reduction absent->sum add */
	for (i = 0; i < n; i++) {
		out->sum += i;
		if (b[i] > out->most)
			out->most = b[i];
		if (absent)
			absent->sum++;
	}
	show("pointers", out ? out->sum : 0, out ? out->most : 0);
}

static void extremes(int n)
{
	int i, k = 0, best = 100, where = -1, worst = 0, latest = -1;
	double twice;
	struct point top = {-1, 2};
	/*@ counter i; reduction best min; follower where best; follower twice best; force schedule:dynamic */
	for (i = 2; i < n; i += 2)
		if (b[i] < best) {
			best = b[i];
			where = i;
			twice = 2.0 * i;
		}
	show("first minimum", best, where < 0 ? 0 : where + (long)twice);
	/*@ counter i; counter k; reduction worst max last; follower latest worst; force schedule:guided */
	for (i = n - 1; i >= 0; i--, k++) {
		int value = b[i];
		if (value >= worst)
			worst = value, latest = k;
	}
	show("last maximum", worst, latest);
	/*@ counter i; reduction top.y max; follower top.x top.y */
	for (i = 0; i < n; i++) {
		struct point here;
		here.x = i;
		here.y = b[i];
		if (here.y > top.y)
			top = here;
	}
	show("whole struct", top.x, top.y);
}

static void shift(int *dst, const int *src, int n)
{
	int i;
	/*@ counter i; apart dst + i, dst + n, src + i - 1, src + n - 1; expect if (n > 1 && */
	for (i = 1; i < n; i++)
		dst[i] = src[i - 1] + 1;
	show("apart", 0, 0);
}

static void flagged(int n, int carry)
{
	int i, t, gain = 1;
	/*@ counter i; scratch t; condition !carry */
	for (i = 0; i < n; i++) {
		t = b[i];
		if (carry)
			gain = gain * 3 % 101 + t;
		a[i] = gain + t;
	}
	show("condition", gain, 0);
}

static void scatter(int n, int factor, int modulus)
{
	int i, index[SIZE], starts[SIZE];
	for (i = 0; i <= n; i++) {
		index[i] = i * factor % modulus;
		starts[i] = i * factor % modulus / 2;
	}
	/*@ counter i; distinct index[i]; condition n > 0 */
	for (i = 0; i < n; i++)
		a[index[i]] = a[index[i]] * 3 + i;
	show("integers", 0, 0);
	/*@ counter i; distinct a + index[i], 2 * sizeof(int) */
	for (i = 0; i < n; i += 2)
		a[index[i]] = a[index[i] + 1] += i;
	show("pointers", 0, 0);
	i = 0;
	/*@ counter i live; distinct a + starts[i], 4 * (starts[i + 1] - starts[i]) */
	while (i < n) {
		int j;
		for (j = starts[i]; j < starts[i + 1]; j++)
			a[j] = a[j] * 3 + i;
		i++;
	}
	show("spans", i, 0);
}

int main(int argc, char **argv)
{
	int i, n = argc > 1 ? atoi(argv[1]) : 0;
	struct totals out = {4, 0, 0, 0};
	for (i = 0; i < SIZE; i++)
		b[i] = (i * 7 + 1) % 13;
	scratch(n);
	reductions(n, n ? &out : NULL, NULL);
	extremes(n);
	shift(a, b, n);
	shift(a, a, n);
	flagged(n, 0);
	flagged(n, 1);
	scatter(n, 1, 1051);
	scatter(n, 37, 1051);
	scatter(n, 5, 17);
	return 0;
}
