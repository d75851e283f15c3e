// A project apart from the user's tree, so that it can be opened again when that has changed or is gone.
#pragma once

#include "project/project.h"

// Copies the user's files that the project needs, as they were before its build, to their counterparts below `mirror`.
// `left_out` (char *) are absolute paths of files and directories that stay behind.
bool project_export(const Project *project, const char *mirror, const GPtrArray *left_out, GError **error);

// `saved`, from options_to_json, for the files that were exported to `mirror`. `root` was the project's.
json_t *project_relocate(const json_t *saved, const char *root, const char *mirror);

// The way from the options' directory to where the workloads find the executable.
char *project_program_path(const Project *project);
