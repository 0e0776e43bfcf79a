#include "view/view.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "http/address.h"
#include "view/browser.h"
#include "view/gate.h"

struct view {
    struct wsg_html *page;
    struct wsg_address address;
    struct wsg_gate gate;
    struct wsg_server *server;
    struct wsg_body *document;
};

/* clang-format off */
static const char *const headers[] = {
    "Cache-Control", "no-store",
    "Content-Security-Policy", "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy", "same-origin",
    "Referrer-Policy", "no-referrer",
    NULL,
};
/* clang-format on */

static const char *argument_of(void *exchange, const char *key)
{
    return wsg_exchange_argument(exchange, key);
}

/* The page if there is no request, else a section's answer. */
static int make_body(struct view *view, const char *section, const struct wsg_html_request *request,
                     struct wsg_body **body, struct wsg_error *error)
{
    char *bytes = NULL;
    size_t length = 0;
    wsg_error_set(error, ENOMEM, "out of memory; show a part of the run, with --from and --to");
    FILE *out = open_memstream(&bytes, &length);
    if (!out)
        return -ENOMEM;
    int result =
        request ? wsg_html_answer(view->page, section, request, out, error) : wsg_html_write(view->page, out, error);
    const bool failed = ferror(out);
    if ((fclose(out) != 0 || failed) && result == 0)
        result = -ENOMEM;
    if (result < 0) {
        free(bytes);
        return result;
    }
    *body =
        wsg_body_new(view->server, bytes, length, request ? "application/octet-stream" : "text/html; charset=utf-8");
    return *body ? 0 : -ENOMEM;
}

static void answer(void *context, struct wsg_exchange *exchange, const char *path)
{
    struct view *view = context;
    const char *section = wsg_gate_admit(&view->gate, exchange, path);
    if (!section)
        return;
    if (!*section) {
        wsg_exchange_send(exchange, view->document);
        return;
    }
    struct wsg_body *body = NULL;
    struct wsg_error error;
    const int result = make_body(view, section, &(struct wsg_html_request){argument_of, exchange}, &body, &error);
    if (result == 0)
        wsg_exchange_send(exchange, body);
    else
        wsg_exchange_say(exchange, result == -EINVAL ? 400 : result == -ENOENT ? 404 : 500, error.text);
    wsg_body_drop(view->server, body);
}

static int listen_on(struct wsg_address *address, int port)
{
    char text[16];
    snprintf(text, sizeof text, "%d", port);
    const int result = wsg_address_read(address, text, NULL);
    return result < 0 ? result : wsg_address_listen(address);
}

static int open_server(struct view *view, int port, struct wsg_error *error)
{
    int listener = listen_on(&view->address, port < 0 ? WSG_VIEW_PORT : port);
    if (listener == -EADDRINUSE && port < 0)
        listener = listen_on(&view->address, 0);
    if (listener < 0)
        return wsg_error_set(error, -listener, "can't listen on %s: %s; choose another --port, or 0 for any",
                             view->address.text, strerror(-listener));
    const struct wsg_server_options serving = {
        .verb = "view",
        .listener = listener,
        .answer = answer,
        .context = view,
        .request_bytes = 64 << 10,          /* other servers on loopback may have left many cookies */
        .response_ns = 300 * WSG_SECOND_NS, /* a large page through a slow tunnel */
        .headers = headers,
    };
    return wsg_server_open(&serving, &view->server, error);
}

static void invite(struct view *view, const struct wsg_view_options *options)
{
    char url[256];
    printf("http://%s%s\n", view->address.text, view->gate.token.path);
    fflush(stdout);
    snprintf(url, sizeof url, "http://%s%s", view->address.text, view->gate.ticket.path);
    if (wsg_is_headless())
        wsg_print_tunnel(strrchr(view->address.text, ':') + 1);
    else if (!options->no_browser)
        view->gate.ticket_valid = wsg_browser_open(url);
    wsg_log(WSG_INFO, "serving the page until Ctrl-C");
}

static void serve(struct view *view, int signals)
{
    struct pollfd sources[] = {{signals, POLLIN, 0}, {wsg_server_descriptor(view->server), POLLIN, 0}};
    while (!sources[0].revents) {
        const uint64_t due_ns = wsg_server_run(view->server), now_ns = wsg_now_ns();
        const struct timespec wait = wsg_timespec(due_ns - WSG_MIN(due_ns, now_ns));
        ppoll(sources, WSG_COUNT_OF(sources), due_ns == UINT64_MAX ? NULL : &wait, NULL);
    }
}

int wsg_view_run(struct wsg_html *page, const struct wsg_view_options *options, struct wsg_error *error)
{
    struct view view = {.page = page};
    page->served = true;
    int result = wsg_gate_init(&view.gate, error);
    if (result == 0)
        result = open_server(&view, options->port, error);
    if (result == 0)
        result = make_body(&view, NULL, NULL, &view.document, error);
    const int signals = result < 0 ? result : wsg_server_take_signals(error);
    if (signals >= 0) {
        invite(&view, options);
        serve(&view, signals);
        close(signals);
    }
    wsg_body_drop(view.server, view.document);
    wsg_server_close(view.server);
    return WSG_MIN(signals, 0);
}
