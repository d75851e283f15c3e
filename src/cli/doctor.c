// heddle doctor: prints what src/project/health finds.
#include "cli/commands.h"

#include "base/each.h"
#include "base/progress.h"
#include "cli/print.h"
#include "model/loop_json.h"
#include "project/health.h"

#include <stdio.h>
#include <stdlib.h>

static const char *const state_names[] = {
    [HEALTH_OK] = "ok", [HEALTH_WARNING] = "warning", [HEALTH_PROBLEM] = "problem"};

static void print_json(const GPtrArray *findings, bool ready)
{
    json_t *checks = json_array();
    EACH (const Finding, finding, findings)
        json_array_append_new(checks,
                              json_pack("{ss ss so so}", "name", finding->name, "state", state_names[finding->state],
                                        "detail", text_json(finding->detail), "advice", text_json(finding->advice)));
    json_auto_t *json = json_pack("{si sb so}", "format", RESULT_FORMAT, "ready", ready, "checks", checks);
    cli_print_json(json);
}

static void print_text(const GPtrArray *findings, bool ready)
{
    EACH (const Finding, finding, findings) {
        printf("%-8s %-16s %s\n", state_names[finding->state], finding->name, finding->detail);
        if (finding->advice)
            printf("%-25s %s\n", "", finding->advice);
    }
    puts(ready ? "\nheddle can work here." : "\nheddle cannot work here until each problem is mended.");
}

int cli_doctor(const Options *options, GError **error)
{
    g_autoptr(GPtrArray) findings = health_check(options, error);
    if (!findings)
        return EXIT_FAILURE;
    bool ready = true;
    EACH (const Finding, finding, findings)
        ready &= finding->state != HEALTH_PROBLEM;
    progress_clear();
    (options->json ? print_json : print_text)(findings, ready);
    return ready ? EXIT_SUCCESS : EXIT_FAILURE;
}
