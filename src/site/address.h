// Where a site listens and where its clients connect. Only loopback may go without TLS.
#pragma once

#include <gio/gio.h>
#include <stdbool.h>

// Reads "HOST:PORT", where HOST is an IPv4 address, an IPv6 address in brackets, or a name. Port 0 is any free port.
GInetSocketAddress *address_parse(const char *text, GError **error);

// Whether `host`, as it stands in a URL, is "localhost" or a loopback address. No name is looked up.
bool address_is_loopback(const char *host);

// "https://[::1]:8750"
char *address_url(GInetSocketAddress *address, bool tls);
