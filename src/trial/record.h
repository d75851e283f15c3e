// The inside of a Reference, shared by the files of this folder only.
#pragma once

#include "trial/compare.h"
#include "trial/execute.h"
#include "trial/reference.h"

// What the original did on one workload.
typedef struct {
    const Workload *workload;
    Execution *run;
    double seconds; // the best of its runs
    Mask *mask;     // what varies by itself
} Record;

struct Reference {
    Project *project;
    const Build *original;
    Accuracy *accuracy;
    GPtrArray *records; // Record
    GStrv environment;
    GPtrArray *notes;
};

const Record *reference_get(const Reference *reference, guint workload);

// The project's thread count.
unsigned reference_threads(const Reference *reference);

// A job for `build` at that count, with the reference's environment and with limits that follow from the record.
Job record_job(const Reference *reference, const Record *record, const Build *build);

// `the workload "1000 20"`, or `the run without arguments`.
char *record_name(const Record *record);
