#include "store/schema.h"

// A step that has been released is never edited: a change is a new step, and tests/unit/Inputs gets a sample of it.
static const char *const steps[] = {
    "CREATE TABLE programs (name TEXT PRIMARY KEY, edition TEXT NOT NULL, installed REAL NOT NULL, "
    "  snapshot TEXT NOT NULL, layout TEXT NOT NULL, options TEXT NOT NULL, replay INTEGER NOT NULL, "
    "  share REAL NOT NULL, space INTEGER NOT NULL) STRICT;"

    "CREATE TABLE placements (" OF_PROGRAM "prefix TEXT NOT NULL, managed INTEGER NOT NULL, "
    "  PRIMARY KEY (program)) STRICT;"

    "CREATE TABLE versions (" OF_PROGRAM "number INTEGER NOT NULL, parent INTEGER NOT NULL, machine TEXT, user TEXT, "
    "  state TEXT NOT NULL, artifact TEXT, features INTEGER NOT NULL, recipe TEXT NOT NULL, guarantee TEXT, "
    "  gain REAL NOT NULL, note TEXT, created REAL NOT NULL, changed REAL NOT NULL, "
    "  PRIMARY KEY (program, number)) STRICT;"

    "CREATE TABLE tracks (" OF_PROGRAM "machine TEXT NOT NULL, user TEXT NOT NULL, opened REAL NOT NULL, "
    "  cause TEXT NOT NULL, searched REAL NOT NULL, settled INTEGER NOT NULL, next TEXT, "
    "  PRIMARY KEY (program, machine, user)) STRICT;"

    "CREATE TABLE steps (id TEXT PRIMARY KEY, " OF_PROGRAM "machine TEXT NOT NULL, user TEXT NOT NULL, "
    "  time REAL NOT NULL, base INTEGER NOT NULL, version INTEGER NOT NULL, ranking TEXT NOT NULL, "
    "  taken TEXT NOT NULL, estimate REAL NOT NULL, measured REAL NOT NULL, outcome TEXT NOT NULL, note TEXT) STRICT;"
    "CREATE INDEX steps_by_program ON steps (program, time);"

    // What was learned outlives the program that taught it.
    "CREATE TABLE lessons (id TEXT PRIMARY KEY, program TEXT NOT NULL, time REAL NOT NULL, move TEXT NOT NULL, "
    "  partner TEXT, own REAL NOT NULL, local REAL NOT NULL, global REAL NOT NULL, measured REAL NOT NULL) STRICT;"
    "CREATE INDEX lessons_by_time ON lessons (time);"

    "CREATE TABLE runs (id TEXT PRIMARY KEY, " OF_PROGRAM "started REAL NOT NULL, version INTEGER NOT NULL, "
    "  machine TEXT NOT NULL, user TEXT NOT NULL, record TEXT NOT NULL) STRICT;"
    "CREATE INDEX runs_by_program ON runs (program, started);"
    "CREATE INDEX runs_by_machine ON runs (program, machine, started);"

    "CREATE TABLE tallies (" OF_PROGRAM "version INTEGER NOT NULL, runs INTEGER NOT NULL, "
    "  PRIMARY KEY (program, version)) STRICT;"
    "CREATE TABLE horizons (" OF_PROGRAM "time REAL NOT NULL, PRIMARY KEY (program)) STRICT;",
};

G_STATIC_ASSERT(G_N_ELEMENTS(steps) == STORE_FORMAT);

const Schema store_schema = {"store", steps, STORE_FORMAT};
