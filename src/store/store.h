// The store: a directory, private to its user, with one SQLite database, and files that are kept by their SHA-256.
// store/records.h has what it holds. docs/installed.md gives the layout.
#pragma once

#include <glib.h>
#include <stdbool.h>

// The schema that this heddle writes. An older store is migrated when it is opened, and a newer one is refused.
#define STORE_FORMAT 1

typedef struct Store Store;

// $HEDDLE_HOME, or else "heddle" under $XDG_DATA_HOME. Absolute.
char *store_default_home(void);

bool store_exists(const char *home);
// Opens the store in `home`, and makes it if there is none. A Store belongs to one thread at a time.
Store *store_open(const char *home, GError **error);
// Undoes a transaction that is still open.
void store_free(Store *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Store, store_free)

// Absolute.
const char *store_home(const Store *store);

// Starts a transaction, waiting some seconds for another writer. Transactions nest.
bool store_begin(Store *store, GError **error);
// Ends it: commits if `ok`, and otherwise undoes it. Returns whether it was committed. The outermost commit is on disk
// when the call returns. Use as `store_begin(store, error) && store_end(store, work(store, error), error)`.
bool store_end(Store *store, bool ok, GError **error);
bool store_in_transaction(const Store *store);

// Whether `name` can name a program, a user or a machine type: 1 to 64 of A-Z a-z 0-9 _ . + @ -, not starting with a
// dot or a dash. Such a name is safe as part of a path.
bool store_is_name(const char *name);

enum { SHA256_DIGITS = 64, ID_DIGITS = 32 };

// Whether `text` is `digits` lower-case hexadecimal digits.
bool store_is_hex(const char *text, size_t digits);
// 32 random hexadecimal digits.
char *store_new_id(void);
// Seconds since 1970, as all times in the store are.
double store_now(void);

// The right to change one program. It ends with the process, however that ends.
typedef struct StoreLock StoreLock;
// Fails at once if another process has it.
StoreLock *store_lock(const Store *store, const char *program, GError **error);
void store_unlock(StoreLock *lock);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StoreLock, store_unlock)
