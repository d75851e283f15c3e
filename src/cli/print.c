#include "cli/print.h"

#include "base/progress.h"
#include "model/loop_json.h"

static void print(const json_t *json, size_t flags)
{
    progress_clear();
    json_dumpf(json, stdout, flags);
    putchar('\n');
}

void cli_print_json(const json_t *json)
{
    print(json, RESULT_JSON_FLAGS);
}

void cli_print_json_unrounded(const json_t *json)
{
    print(json, JSON_INDENT(2));
}
