// Takes in feedback. A record is counted in the transaction that stores it, and only if its id is new; so an agent may
// send a batch again whenever it is unsure.
#pragma once

#include "site/site.h"

Handler feedback_take;
// The users, each with their runs of each program.
Handler feedback_users;
