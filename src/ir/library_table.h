// The rows of the library table, and the notation in which they are written.
//
// `names` are symbols, separated by spaces; `*` and `?` are wildcards. The first row that matches wins. `effects` is a
// list of words. Those before the semicolon describe the arguments in turn:
//
//   -            untouched, as are arguments that are not listed
//   r  w  rw     read, written or both, to an unknown length
//   r:8  r:a2  r:a1*a2  r:str             8 bytes, as many as argument 2 says, a product, a C string
//   r:object  r:object16  r:string  r:nodes32    a C++ object, with its shape and size
//   ...r:str     all further arguments
//
// The words after it are looked up in the tables of library_row.c.
#pragma once

#include "ir/library.h"

typedef struct {
    const char *names, *effects;
} LibraryRow;

// The variadic template behind std::to_string(double). It is the one function whose own body yields to its row.
#define LIBRARY_TO_STRING "_ZN9__gnu_cxx12__to_xstringINSt7__cxx1112basic_stringIc"

// Each ends with an empty row.
extern const LibraryRow library_intrinsic_rows[], library_c_rows[], library_cxx_rows[];
// These names also stand for their float and long double forms.
extern const LibraryRow library_math_rows[];
// Where a header supplies a body, the body is more precise than these.
extern const LibraryRow library_inline_rows[];
// These hold unless the program has stream buffers of its own, which the library would call.
extern const LibraryRow library_stream_rows[];

// Asserts that the row is well formed.
LibraryCall library_row_parse(const LibraryRow *row);
