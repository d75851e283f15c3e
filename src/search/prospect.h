// A loop as the search sees it: its offers, and how far the search has come through them.
#pragma once

#include "model/result.h"
#include "moves/moves.h"

typedef struct Prospect Prospect;

// One way to run a loop: an offer, and an alternative for each of its choices.
typedef struct {
    Prospect *prospect;
    guint shape; // index of the offer
    guint *picks;
} Version;

struct Prospect {
    Loop *loop;
    GPtrArray *offers;     // Offer, the highest gain first
    GPtrArray *around;     // Prospect, borrowed: those with offers that it ever runs inside
    Version *version;      // the one in the plan, or the next to try; NULL when none is left
    bool chosen;           // it is in the best plan
    double saved;          // if chosen: the share of the original's time that it was measured to save
    GHashTable *tried;     // the variations that were handed out
    guint contests;        // that were spent on variations
    guint strikes;         // times that the last checks blamed it
    Outcome outcome;       // why it is not in the plan
    const Candidate *lost; // the last candidate that showed why; may be NULL
    Version *previous;     // the one that `version` beat; may be NULL
    Version *runner_up;    // the first version that was right and lost only on time; may be NULL
};

// Takes `offers`.
Prospect *prospect_new(Loop *loop, GPtrArray *offers);
void prospect_free(Prospect *prospect);

// Whether it has a version left, and is not in the plan.
bool prospect_is_open(const Prospect *prospect);
// The estimated share of the original's time that its version saves.
double prospect_gain(const Prospect *prospect);
bool prospect_inside(const Prospect *inner, const Prospect *outer);
bool prospects_nest(const Prospect *a, const Prospect *b);
// Makes a copy of `version` the current one.
void prospect_take(Prospect *prospect, const Version *version);
// Gives up the current offer, and goes on to the next if there is one. `lost` may be NULL.
void prospect_retire(Prospect *prospect, Outcome outcome, const Candidate *lost);

typedef enum {
    PURPOSE_RESCUE, // the version is wrong or slow, so its estimates are not to be trusted; the shape stays
    PURPOSE_REFINE, // it works, and only what could be faster is worth trying
} Purpose;

// Up to `count` Versions that were not handed out before, each one step from the current version. Choices take turns:
// other shapes, then storage by falling interference density, then tuning.
GPtrArray *prospect_variations(Prospect *prospect, guint count, Purpose purpose);

// The best guess for an offer. It leaves no race, if it has the choice: races must earn their place by measurement.
Version *version_new(Prospect *prospect, guint shape);
Version *version_copy(const Version *version);
void version_free(Version *version);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Version, version_free)

const Offer *version_offer(const Version *version);
bool version_races(const Version *version);
// Gives `version` the pick in which `variation` differs from `start`, unless it has changed that one already. All three
// have one shape. Returns whether it did.
bool version_merge(Version *version, const Version *start, const Version *variation);
// The same shape with the most accurate answer for each piece of storage; NULL if `version` is that already.
Version *version_safest(const Version *version);
