// FUZZ=TARGET test_fuzzer [libFuzzer's options] CORPUS...
#include "base/files.h"
#include "fuzz.h"

#include <stdint.h>
#include <stdlib.h>

static const struct {
    const char *name;
    void (*run)(const GString *input);
} targets[] = {{"output", fuzz_output},
               {"trace", fuzz_trace},
               {"feedback", fuzz_feedback},
               {"readings", fuzz_readings},
               {"settings", fuzz_settings}};

static void remove_scratch(void)
{
    files_remove(fuzz_scratch());
}

const char *fuzz_scratch(void)
{
    static char *directory;
    if (!directory) {
        directory = files_make_temporary(g_get_tmp_dir(), NULL);
        atexit(remove_scratch);
    }
    return directory;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size); // NOLINT(readability-identifier-naming)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) // NOLINT(readability-identifier-naming)
{
    g_log_set_always_fatal(G_LOG_LEVEL_WARNING | G_LOG_LEVEL_CRITICAL);
    g_autoptr(GString) input = g_string_new_len((const char *)data, (gssize)size);
    for (size_t i = 0; i < G_N_ELEMENTS(targets); i++) {
        if (g_strcmp0(g_getenv("FUZZ"), targets[i].name) == 0) {
            targets[i].run(input);
            return 0;
        }
    }
    g_error("set FUZZ to the name of a folder in tests/fuzz/Inputs");
}
