// The analysis of a step: what each move would do to a version, and what it expects of that.
#pragma once

#include "adapt/ranking.h"
#include "adapt/session.h"

typedef struct {
    Session *session;
    const StoredVersion *base;
    Plan *plan;         // the base's
    GPtrArray *bids;    // Bid, with their own estimates only
    GPtrArray *changes; // private
} Bidding;

Bidding *bidding_new(Session *session, const StoredVersion *base, GError **error);
void bidding_free(Bidding *bidding);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Bidding, bidding_free)

// What a set of bids makes of the base.
typedef struct {
    Plan *plan;
    bool races;          // it leaves races on purpose
    const char *failure; // interned: why there is no plan, or NULL
} Outlook;

// The first call that includes the bid for parallel loops runs their search. False only on Ctrl-C or a fault of the
// environment. The caller takes the plan.
bool bidding_apply(const Bidding *bidding, const GPtrArray *bids, Outlook *outlook, GError **error);

// A plan's moves in words: an array of strings.
json_t *bidding_describe(const Plan *plan);
