// What heddle and the launcher share. A launcher stays in place when heddle is upgraded, so these formats only grow.
//
// HOME/programs/NAME/route is replaced in one step, and tells the launcher what to run:
//
//   heddle-route 1 EDITION REPLAY
//   NUMBER MACHINE USER FEATURES SHARE TICKETS SAMPLED [VARIABLE=SUFFIX...]
//
// The first line that suits the run wins. MACHINE and USER may be "*". FEATURES (hexadecimal) are the instruction sets
// that the version needs. It takes the SHARE of the runs that reach its line, and TICKETS runs in all (0: any number).
// Each VARIABLE is set to a fresh directory, followed by SUFFIX, and the files left there join the run's feedback.
// The version is HOME/programs/NAME/EDITION/NUMBER/NAME, and is passed over while a file ".crashed" lies beside it.
#pragma once

#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ROUTE_HEADER "heddle-route 1"
#define ROUTE_CRASHED ".crashed"
// While this file is in the spool, nobody has been taking its records, and runs leave none.
#define SPOOL_FULL "full"

#define LAUNCHER_MARK "heddle launcher settings 1"
#define LAUNCHER_NAME_SIZE 65

// `heddle install` finds these in its copy of the launcher by their mark, and fills them in.
typedef struct {
    char mark[32];
    uint64_t features; // that the original needs
    char name[LAUNCHER_NAME_SIZE];
    char home[PATH_MAX];
    char original[PATH_MAX]; // runs whenever the store cannot be used
    char sampler[PATH_MAX];
} LauncherSettings;

// Whose run this is: $USER, so that those who share an account can be told apart, or else the user's number.
static inline void launcher_user(char user[LAUNCHER_NAME_SIZE])
{
    const char *name = getenv("USER");
    size_t length = name ? strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.+@-") : 0;
    if (length > 0 && length < LAUNCHER_NAME_SIZE && !name[length] && *name != '.' && *name != '-')
        memcpy(user, name, length + 1);
    else
        snprintf(user, LAUNCHER_NAME_SIZE, "%u", (unsigned)getuid());
}
