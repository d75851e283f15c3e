#include "site/address.h"

#include "base/error.h"

static GInetAddress *resolve(const char *host, GError **error)
{
    if (g_str_equal(host, "localhost"))
        return g_inet_address_new_loopback(G_SOCKET_FAMILY_IPV4);
    if (g_hostname_is_ip_address(host))
        return g_inet_address_new_from_string(host);
    g_autoptr(GResolver) resolver = g_resolver_get_default();
    g_autolist(GInetAddress) found = g_resolver_lookup_by_name(resolver, host, NULL, error);
    return found ? g_object_ref(found->data) : NULL;
}

GInetSocketAddress *address_parse(const char *text, GError **error)
{
    g_autoptr(GRegex) form = g_regex_new("^(?|\\[([0-9a-fA-F:.]+)\\]|([\\w.-]+)):([0-9]{1,5})\\z", 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    bool matches = g_utf8_validate(text, -1, NULL) && g_regex_match(form, text, 0, &match);
    g_autofree char *host = matches ? g_match_info_fetch(match, 1) : NULL;
    g_autofree char *digits = matches ? g_match_info_fetch(match, 2) : NULL;
    guint64 port = 0;
    if (!matches || !g_ascii_string_to_unsigned(digits, 10, 0, G_MAXUINT16, &port, NULL)) {
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_USAGE,
                    "--listen needs HOST:PORT, such as 127.0.0.1:8750 or [::1]:8750, not '%s'", text);
        return NULL;
    }
    g_autoptr(GInetAddress) address = resolve(host, error);
    return address ? G_INET_SOCKET_ADDRESS(g_inet_socket_address_new(address, (guint16)port)) : NULL;
}

bool address_is_loopback(const char *host)
{
    g_autoptr(GInetAddress) address = g_inet_address_new_from_string(host);
    return address ? g_inet_address_get_is_loopback(address) : g_str_equal(host, "localhost");
}

char *address_url(GInetSocketAddress *address, bool tls)
{
    g_autofree char *host = g_inet_address_to_string(g_inet_socket_address_get_address(address));
    return g_uri_join(G_URI_FLAGS_NONE, tls ? "https" : "http", NULL, host, g_inet_socket_address_get_port(address), "",
                      NULL, NULL);
}
