#include "report/html.h"

static const unsigned char style[] = {
#include <page_css.inc> // made by cmake/report.cmake
};

GString *html_begin(const char *title)
{
    GString *html = g_string_new(NULL);
    html_put(html,
             "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
             "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
             "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n<title>%s</title>\n<style>\n",
             title);
    g_string_append_len(html, (const char *)style, sizeof style);
    html_put(html, "</style>\n");
    return html;
}

char *html_end(GString *html)
{
    html_put(html, "</html>\n");
    g_autofree char *bytes = g_string_free(html, FALSE);
    return g_utf8_make_valid(bytes, -1);
}

void html_put(GString *html, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *markup = g_markup_vprintf_escaped(format, arguments);
    va_end(arguments);
    g_string_append(html, markup);
}

void html_prose(GString *html, const char *text)
{
    g_auto(GStrv) parts = g_strsplit(text, "`", -1);
    for (guint i = 0; parts[i]; i++) {
        if (i % 2 == 0)
            html_put(html, "%s", parts[i]);
        else
            html_put(html, parts[i + 1] ? "<code>%s</code>" : "`%s", parts[i]);
    }
}

void html_row(GString *html, const char *label, char *text)
{
    if (text && *text) {
        html_put(html, "<dt>%s</dt><dd>", label);
        html_prose(html, text);
        html_put(html, "</dd>\n");
    }
    g_free(text);
}

void html_meter(GString *html, double fraction)
{
    html_put(html, "<span class=\"meter\"><i style=\"width:%.1f%%\"></i></span>", 100 * CLAMP(fraction, 0, 1));
}
