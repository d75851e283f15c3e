#include "cli/print.h"

#include "base/progress.h"
#include "model/loop_json.h"

void cli_print_json(const json_t *json)
{
    progress_clear();
    json_dumpf(json, stdout, RESULT_JSON_FLAGS);
    putchar('\n');
}
