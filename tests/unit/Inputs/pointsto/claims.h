// What a sample expects of points-to analysis. test_pointsto.c takes these calls out before it analyses the program.
#include <stddef.h>
#ifdef __cplusplus
extern "C"
#endif
void claim(int line, const char *kind, const volatile void *a, size_t a_bytes, const volatile void *b, size_t b_bytes)
    __attribute__((nothrow));

#define NOINLINE __attribute__((noinline))
// Of two lvalues.
#define CLAIM_APART(a, b) claim(__LINE__, "!overlap", &(a), sizeof(a), &(b), sizeof(b))
#define CLAIM_MEET(a, b) claim(__LINE__, "overlap", &(a), sizeof(a), &(b), sizeof(b))
// Of two pointers, each to an unknown length.
#define CLAIM_RANGES(kind, a, b) claim(__LINE__, kind, a, 0, b, 0)
// Of one lvalue, or one pointer. A kind that starts with ! is denied.
#define CLAIM_OF(kind, a) claim(__LINE__, kind, &(a), sizeof(a), 0, 0)
#define CLAIM(kind, pointer) claim(__LINE__, kind, pointer, 0, 0, 0)
#define CLAIM_TEXT(pointer, text) claim(__LINE__, "text", pointer, 0, text, 0)
// Of the call that gives `result`: the symbols, sorted.
#define CLAIM_CALLEES(result, text) claim(__LINE__, "callees", result, 0, text, 0)
