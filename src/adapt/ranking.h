// The moves on offer for the next step, best first, and the choice among them.
#pragma once

#include "adapt/estimator.h"
#include "model/storage.h"

// Something that a step could do: one proposal of one move, or a combined move of two. Strings are interned.
typedef struct Bid Bid;
struct Bid {
    const char *move; // "first+second" for a combined move
    const char *key;  // the same whenever this very change is on offer
    const char *text; // for people
    Estimate estimate;
    Evidence evidence;
    unsigned probes;     // ProbeKind: the feedback that it rests on
    double cost;         // of that feedback, as a fraction of a run's time
    guint64 claims;      // bits; bids are independent if they share none
    bool waiting;        // it cannot be taken until that feedback has come
    bool blind;          // trials cannot show its gain, so only real runs can
    bool forced;         // by the user, so its speed is not judged
    bool alone;          // it disappointed in company, and is now tried by itself
    const Bid *parts[2]; // of a combined move
    void *change;        // whatever the caller needs to carry it out
};

// Whether an earlier step has tried a bid.
typedef enum { TRIED_NEVER, TRIED_IN_COMPANY, TRIED_OUT } Tried;

// What `steps` (StoredStep) say of the bid with that key, for a step that starts from version `base`.
Tried ranking_tried(const GPtrArray *steps, gint64 base, const char *key);

// Ranks `bids` (Bid, which it owns and frees with g_free), of which the caller has set the own estimate only. Adds
// the combined moves, and sorts them all. Returns those that are still worth a try after `steps`, borrowed.
GPtrArray *ranking_make(GPtrArray *bids, const Learner *learner, const GPtrArray *steps, gint64 base);

// The best of `ranking` that is not waiting, and after it the next best that are independent of each other, `most` in
// all. Borrowed.
GPtrArray *ranking_choose(const GPtrArray *ranking, const Learner *learner, guint most);

json_t *bid_json(const Bid *bid);
