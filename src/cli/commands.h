// The commands, one file each. A command returns its exit status; if it sets `error`, main prints that and takes the
// status from its code. The table of commands is in main.c.
#pragma once

#include "project/options.h"

int cli_scan(const Options *options, GError **error);
int cli_tune(const Options *options, GError **error);
int cli_verify(const Options *options, GError **error);
int cli_apply(const Options *options, GError **error);
// `heddle cc`, or with `cxx` `heddle c++`. Its arguments are a compiler's, not options.
int cli_compile(bool cxx, const char *const *arguments, GError **error);
int cli_doctor(const Options *options, GError **error);
int cli_install(const Options *options, GError **error);
int cli_status(const Options *options, GError **error);
int cli_improve(const Options *options, GError **error);
int cli_rollback(const Options *options, GError **error);
int cli_uninstall(const Options *options, GError **error);

// Reads its own arguments.
int cli_site(const char *const *arguments, GError **error);
