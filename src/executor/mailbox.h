// What heddle and a worker on a node say to each other: files in a directory of the shared file system, each written
// whole and then renamed. Both ends come from the same installation, so the format has no version.
#pragma once

#include "executor/executor.h"

// Exit statuses of a job, for when it cannot use the mailbox to say what is wrong.
typedef enum {
    WORKER_IDLE = 0,
    WORKER_NO_SCRATCH = 90,
    WORKER_NO_HEDDLE = 91,
    WORKER_REQUEUED = 92,
    WORKER_DISTURBED = 93, // it was suspended or told to stop
    WORKER_BROKEN = 94,    // its log says why
} WorkerStatus;

#define MAIL_MACHINE "machine"
#define MAIL_REQUEST "request"
#define MAIL_REPLY "reply"
#define MAIL_LEAVING "leaving"

// Requests and their replies are numbered from 1, and the other kinds have number 0. This takes a floating `message`.
bool mailbox_post(const char *mailbox, const char *kind, guint number, GVariant *message, GError **error);
bool mailbox_has(const char *mailbox, const char *kind, guint number);

// Sleeps for a small share of the time that has passed since `start`, of g_get_monotonic_time.
void mailbox_pause(gint64 start);

// Makes this machine see what another has done in `scratch`, where `processes` run.
void mailbox_refresh(const char *scratch, const Process *processes, size_t count);

GVariant *mail_machine(void);
bool mailbox_read_machine(const char *mailbox, Machine *machine, GError **error);

GVariant *mail_request(const char *scratch, const Process *processes, size_t count);
// Runs the processes of a request, and returns their ProcessResults.
GPtrArray *mailbox_run_request(const char *mailbox, guint number, GError **error);

// Of `results`, or of `failure` if there are none.
GVariant *mail_reply(const GPtrArray *results, const GError *failure);
// Adds the reply's ProcessResults to `results`, or gives its failure. Removes the request and the reply.
bool mailbox_take_reply(const char *mailbox, guint number, GPtrArray *results, GError **error);
