// The programs that a site looks after, their settings, and their files.
#pragma once

#include "site/site.h"

// A program's users in the last month, as SQL. It needs `p`, a row of site_programs, and the time as parameter 1.
#define PROGRAM_USERS_SQL "(SELECT count(*) FROM site_users u WHERE u.program = p.program AND last > ?1 - 30 * 86400)"

Handler programs_list, programs_show, programs_register, programs_set, programs_remove, programs_withdraw;
// What an agent needs to serve a program: store_export's document, and its "revision".
Handler programs_versions;
// What all programs have taught the estimators.
Handler programs_lessons;

Handler programs_put_file;
// Refuses a file that the token may not have. The caller sends any other.
Handler programs_allow_file;

// Refuses versions, as JSON, whose executables have not been uploaded.
bool programs_check_files(Site *site, const json_t *versions, GError **error);
// store_import, which refuses a malformed document.
bool programs_import(Site *site, const char *name, const json_t *document, GError **error);
// After a change of versions: logs `events` (may be NULL), and adds to the history of gains.
bool programs_note_change(Site *site, double now, const char *name, const json_t *events, GError **error);
