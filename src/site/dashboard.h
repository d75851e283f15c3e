// The site's one page: programs, their gains over time, machines and queues. It has no script, and changes nothing.
#pragma once

#include "site/site.h"

// What the page shows: the answers of the API's lists, joined, and "now".
Handler dashboard_facts;
char *dashboard_page(const json_t *facts);
