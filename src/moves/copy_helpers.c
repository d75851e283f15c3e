#include "moves/copy_helpers.h"

static const char room_template[] =
    "// Room for private copies of what a parallel loop updates. If they do not fit in\n"
    "// HEDDLE_COPY_LIMIT bytes, or cannot be allocated, the loop runs without them.\n"
    "#ifndef HEDDLE_COPY_LIMIT\n"
    "#define HEDDLE_COPY_LIMIT ((size_t)1 << 30)\n"
    "#endif\n"
    "#define HEDDLE_MOST_COPIES 256\n"
    "#define HEDDLE_PADDED(bytes) (((size_t)(bytes) + 127) / 128 * 128)\n"
    "#define HEDDLE_NEED(copies, array, n) ((copies).bytes += HEDDLE_PADDED((n) * sizeof *(array)))\n"
    "#define HEDDLE_ROOM(copies, t) ((char *)HEDDLE_PADDED((copies).memory) + (t) * (copies).bytes)\n"
    "\n"
    "struct heddle_copies {\n"
    "\tvoid *memory;\n"
    "\tsize_t bytes, in_containers;\n"
    "\tint count, shift;\n"
    "};\n"
    "\n"
    "static int heddle_allocate(struct heddle_copies *copies, size_t count)\n"
    "{\n"
    "\tsize_t bytes = count * copies->bytes + 128;\n"
    "\tcopies->count = (int)count;\n"
    "\tcopies->memory = malloc(bytes + count * copies->in_containers);\n"
    "\t// Containers allocate for themselves; it is enough to know that they can.\n"
    "\tif (copies->memory && copies->in_containers) {\n"
    "\t\tvoid *smaller = realloc(copies->memory, bytes);\n"
    "\t\tif (smaller)\n"
    "\t\t\tcopies->memory = smaller;\n"
    "\t}\n"
    "\treturn copies->memory != NULL;\n"
    "}\n";

static const char threads_template[] =
    "// One copy for each thread, and fewer threads where memory is short.\n"
    "#define HEDDLE_PER_THREAD(copies) heddle_per_thread(&(copies))\n"
    "static int heddle_per_thread(struct heddle_copies *copies)\n"
    "{\n"
    "\tsize_t count = 1;\n"
    "#ifdef _OPENMP\n"
    "\tif (copies->bytes && !omp_in_parallel())\n"
    "\t\tcount = HEDDLE_COPY_LIMIT / (copies->bytes + copies->in_containers);\n"
    "\tif (count > (size_t)omp_get_max_threads())\n"
    "\t\tcount = (size_t)omp_get_max_threads();\n"
    "#endif\n"
    "\treturn count > 1 && heddle_allocate(copies, count < HEDDLE_MOST_COPIES ? count : HEDDLE_MOST_COPIES);\n"
    "}\n";

static const char chunks_template[] =
    "// One copy for each chunk of 2^shift iterations. The chunks do not depend on the\n"
    "// number of threads and are merged in order, so neither does the result.\n"
    "#define HEDDLE_PER_CHUNK(copies, trips, most) heddle_per_chunk(&(copies), trips, most)\n"
    "static int heddle_per_chunk(struct heddle_copies *copies, long trips, size_t most)\n"
    "{\n"
    "\tif (!copies->bytes)\n"
    "\t\treturn 0;\n"
    "\twhile (most > HEDDLE_COPY_LIMIT / (copies->bytes + copies->in_containers))\n"
    "\t\tmost /= 2;\n"
    "\twhile (most > 1 && (size_t)((trips - 1) >> copies->shift) >= most)\n"
    "\t\tcopies->shift++;\n"
    "\treturn most > 1 && heddle_allocate(copies, (size_t)((trips - 1) >> copies->shift) + 1);\n"
    "}\n";

static const char share_template[] =
    "// Without room for copies, the threads share the original and update it atomically.\n"
    "#ifdef _OPENMP\n"
    "#define HEDDLE_SHARED(copies) ((copies).count = 0, (copies).bytes && omp_get_max_threads() > 1 && "
    "!omp_in_parallel())\n"
    "#else\n"
    "#define HEDDLE_SHARED(copies) 0\n"
    "#endif\n";

static const char place_template[] = "// Points `to` at room for n elements, unless `from` is null.\n"
                                     "#define HEDDLE_PLACE(room, to, from, n) ((to) = "
                                     "(__typeof__(to))heddle_place(&(room), from, (n) * sizeof *(from)))\n"
                                     "static void *heddle_place(char **room, const void *from, size_t bytes)\n"
                                     "{\n"
                                     "\tvoid *place = *room;\n"
                                     "\t*room += HEDDLE_PADDED(bytes);\n"
                                     "\treturn from ? place : NULL;\n"
                                     "}\n";

static const char copy_template[] =
    "// Points `to` at a copy of the n elements at `from`.\n"
    "#define HEDDLE_COPY(room, to, from, n) ((to) = (__typeof__(to))heddle_copy(&(room), from, (n) * sizeof *(from)))\n"
    "static void *heddle_copy(char **room, const void *from, size_t bytes)\n"
    "{\n"
    "\tvoid *place = *room;\n"
    "\t*room += HEDDLE_PADDED(bytes);\n"
    "\treturn from ? memcpy(place, from, bytes) : NULL;\n"
    "}\n";

static const char zeros_template[] = "// Points `to` at n zeros, unless `from` is null.\n"
                                     "#define HEDDLE_ZEROS(room, to, from, n) ((to) = "
                                     "(__typeof__(to))heddle_zeros(&(room), from, (n) * sizeof *(from)))\n"
                                     "static void *heddle_zeros(char **room, const void *from, size_t bytes)\n"
                                     "{\n"
                                     "\tvoid *place = *room;\n"
                                     "\t*room += HEDDLE_PADDED(bytes);\n"
                                     "\treturn from ? memset(place, 0, bytes) : NULL;\n"
                                     "}\n";

static const char objects_template[] =
    "// An object that owns memory is copied by its constructor, over the bytes that stood for it.\n"
    "#define HEDDLE_NEED_ELEMENTS(copies, container) ((copies).in_containers += (container).size() * sizeof "
    "(container)[0])\n"
    "template <class T> static void heddle_construct(T &to, const T &from)\n"
    "{\n"
    "\t::new ((void *)&to) T(from);\n"
    "}\n"
    "template <class T> static void heddle_destroy(T &copy)\n"
    "{\n"
    "\tcopy.~T();\n"
    "}\n";

static const char count_template[] = "#define HEDDLE_COUNT(array) (sizeof (array) / sizeof (array)[0])\n";

static const char length_template[] =
    "// The elements in the allocation that `block` starts, and no more than `most`.\n"
    "#define HEDDLE_LENGTH(block) (malloc_usable_size((void *)(block)) / sizeof *(block))\n"
    "#define HEDDLE_AT_MOST(block, most) ((size_t)(most) < HEDDLE_LENGTH(block) ? (size_t)(most) : "
    "HEDDLE_LENGTH(block))\n";

// A header and the file that includes it may both get a helper, so each stands under a test of one of its macros.
static const struct {
    const char *macro, *header, *code;
} helpers[] = {
    [HELPER_ROOM] = {"HEDDLE_ROOM", "<stdlib.h>", room_template},
    [HELPER_THREADS] = {"HEDDLE_PER_THREAD", "<omp.h>", threads_template},
    [HELPER_CHUNKS] = {"HEDDLE_PER_CHUNK", NULL, chunks_template},
    [HELPER_SHARE] = {"HEDDLE_SHARED", "<omp.h>", share_template},
    [HELPER_COPY] = {"HEDDLE_COPY", "<string.h>", copy_template},
    [HELPER_ZEROS] = {"HEDDLE_ZEROS", "<string.h>", zeros_template},
    [HELPER_PLACE] = {"HEDDLE_PLACE", NULL, place_template},
    [HELPER_OBJECTS] = {"HEDDLE_NEED_ELEMENTS", "<new>", objects_template},
    [HELPER_COUNT] = {"HEDDLE_COUNT", NULL, count_template},
    [HELPER_LENGTH] = {"HEDDLE_LENGTH", "<malloc.h>", length_template},
};

void copy_helper_use(Region *region, CopyHelper helper)
{
    const Node *user = region->site->statement;
    if (helpers[helper].header)
        edits_include(region->rewrite->edits, user, helpers[helper].header);
    g_autofree char *code = g_strdup_printf("#ifndef %s\n%s#endif\n", helpers[helper].macro, helpers[helper].code);
    rewrite_helper(region->rewrite, user, helpers[helper].macro, code);
}
