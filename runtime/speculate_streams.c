// Output can wait for the commit only if it goes to a file. A stream into memory, one that runs the program's own code
// and one that throws would all be seen out of order, so they trap.
#include "speculate_chunk.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

// What a C++ object starts with points to the end of this.
typedef struct {
    ptrdiff_t base_offset, top_offset; // the first is there only if the class has a virtual base
    const struct {
        const void *table;
        const char *name;
    } *type;
} ClassHeader;

// std::basic_ios<char>, as libstdc++'s ABI fixes it.
typedef struct {
    char before[28];
    uint32_t exceptions;
    char between[184];
    const void *tie;
    char fill[8];
    const void *buffer;
} StreamBase;

enum { LONGEST_TIE = 4 };

static const ClassHeader *class_of(const void *object)
{
    return *(const ClassHeader *const *)object - 1;
}

void heddle_spec_require_file(void *stream, uint32_t site)
{
    int error = errno;
    if (!stream || fileno(stream) < 0)
        heddle_spec_trap(site);
    errno = error;
}

void heddle_spec_require_standard(uint32_t errors, uint32_t site)
{
    heddle_spec_require_file(errors ? stderr : stdout, site);
}

static bool is_file_buffer(const void *buffer)
{
    const char *name = class_of(buffer)->type->name;
    return !strcmp(name, "N9__gnu_cxx18stdio_sync_filebufIcSt11char_traitsIcEEE") ||
           !strcmp(name, "N9__gnu_cxx13stdio_filebufIcSt11char_traitsIcEEE") ||
           !strcmp(name, "St13basic_filebufIcSt11char_traitsIcEE");
}

// Printing also flushes the stream that this one is tied to.
void heddle_spec_require_ostream(const void *stream, uint32_t site)
{
    for (int ties = 0; stream; ties++) {
        const StreamBase *base = (const StreamBase *)((const char *)stream + class_of(stream)->base_offset);
        if (ties == LONGEST_TIE || base->exceptions || (base->buffer && !is_file_buffer(base->buffer)))
            heddle_spec_trap(site);
        stream = base->tie;
    }
}
