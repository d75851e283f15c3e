// Writes markup. Only formats are markup: every argument is escaped, so users' text stays text.
#pragma once

#include <glib.h>

// A page up to its body, with the style sheet and a policy that forbids scripts and requests.
GString *html_begin(const char *title);
// Takes `html`, and returns the whole page as UTF-8.
char *html_end(GString *html);

void html_put(GString *html, const char *format, ...) G_GNUC_PRINTF(2, 3);
// Text in which `backticks` mark code.
void html_prose(GString *html, const char *text);
// A term of a <dl> and its prose. Takes `text`, and leaves the row out if that is NULL or empty.
void html_row(GString *html, const char *label, char *text);
// A small horizontal bar, filled to `fraction`.
void html_meter(GString *html, double fraction);
