// The machines whose agents report to the site, and their idle time.
#pragma once

#include "site/site.h"

enum { MACHINES_PER_TOKEN = 1000 };

// An agent's regular report, which also registers its machine. The answer gives each program's revision.
Handler machines_report;
Handler machines_list;
