/* What the probes in a user's source call. It is included ahead of that source, so it must be valid in every dialect
 * of C and C++, and include nothing. Threads may lose each other's counts, which are only estimates. */
#ifndef HEDDLE_PROBES_H
#define HEDDLE_PROBES_H

#define HEDDLE_MOST_PROBES 4096

#ifdef __cplusplus
extern "C" {
#endif

struct heddle_probe {
    __UINT64_TYPE__ count; /* for values: since the value last changed */
    __INT64_TYPE__ value;
};

extern struct heddle_probe heddle_probes[HEDDLE_MOST_PROBES];

/* The program defines these. Each probe has a line of its record up to the count, after a letter: `v` for values, `f`
 * for functions, `r` for a region and `c` for a count. */
extern const char *const heddle_probe_labels[];
extern const unsigned heddle_probe_kinds;

void heddle_probe_change(int probe, __INT64_TYPE__ value);
void heddle_probe_name(const char *name, __INT64_TYPE__ address);
int heddle_probe_enter(int probe);
void heddle_probe_leave(const int *probe);

#ifdef __cplusplus
}
#endif

#define HEDDLE_PROBE_COUNT(probe) heddle_probes[probe].count++
#define HEDDLE_PROBE_VALUE(probe, expression)                                                                          \
    (heddle_probes[probe].value == (__INT64_TYPE__)(expression)                                                        \
         ? (void)heddle_probes[probe].count++                                                                          \
         : heddle_probe_change(probe, (__INT64_TYPE__)(expression)))
/* All floating-point values that are not small whole numbers share one bin. */
#define HEDDLE_PROBE_WHOLE(probe, real)                                                                                \
    HEDDLE_PROBE_VALUE(probe, (real) > -1e6 && (real) < 1e6 && (real) == (int)(real) ? (int)(real) : -__INT64_MAX__ - 1)
#define HEDDLE_PROBE_NAME(function) heddle_probe_name(#function, (__INT64_TYPE__)(function))
#define HEDDLE_PROBE_REGION(probe)                                                                                     \
    const int heddle_region __attribute__((cleanup(heddle_probe_leave))) = heddle_probe_enter(probe)

#endif
