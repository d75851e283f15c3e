// libFuzzer's targets, one for each parser of what other programs write. A target aborts if a promise is broken.
#pragma once

#include <glib.h>

// `input` has a NUL after its end.
void fuzz_output(const GString *input);
void fuzz_trace(const GString *input);
void fuzz_feedback(const GString *input);
void fuzz_readings(const GString *input);
void fuzz_settings(const GString *input);

// A directory that is removed at the end.
const char *fuzz_scratch(void);
