// What the queries of points-to analysis share.
#pragma once

#include "ir/pointsto.h"
#include "ir/pointsto_build.h"

// A set of targets, shared by all pointers that have it.
typedef struct {
    guint id;           // 0 for the one that may point anywhere
    GPtrArray *targets; // Target, by object
    GHashTable *views;  // by length
} TargetSet;

// The accesses of one length through one set.
typedef struct View View;

// The uses of memory that have the same view.
typedef struct {
    const View *view;
    GPtrArray *uses; // MemoryUse
} UseGroup;

struct PointsTo {
    Builder *builder;
    GHashTable *sets;          // TargetSet by its targets
    GHashTable *by_value;      // TargetSet
    GHashTable *overlaps;      // by pair of views
    GHashTable *owners;        // the answers of pointsto_is_sole_owner, by TargetSet
    GHashTable *names;         // of values, for the dump
    GPtrArray *reads, *writes; // UseGroup; made on demand
    TargetSet *anywhere;
    guint views;
    bool gave_up;
};

TargetSet *query_set(PointsTo *pt, LLVMValueRef pointer);
const View *query_view(PointsTo *pt, TargetSet *set, guint64 bytes);
bool query_views_overlap(PointsTo *pt, const View *a, const View *b);
const GPtrArray *query_writes(PointsTo *pt);
