// What the words around a token say about it. These only ever confirm what an experiment has shown to vary.
#pragma once

#include "trial/token.h"

// The line speaks of times or rates.
bool label_is_timing(Line line);
// The token lies within a date or a time of day. A bare year or a count of seconds must be the fake clock's.
bool label_is_date(Line line, Token token);
// The token is an address, or stands by a word for a process number, memory use, a cycle counter or elapsed time.
bool label_is_incidental(Line line, Token token);
// The token is a unit of time, such as a program may choose by the size of the number.
bool label_is_time_unit(Token token);
// The line speaks of threads.
bool label_is_threads(Line line);
