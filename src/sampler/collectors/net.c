/* Network interfaces: what they carry and what they drop, from the one file that has them all. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/hash.h"
#include "host/files.h"
#include "sampler/collector.h"

enum { RX, TX, RX_PACKETS, TX_PACKETS, RX_DROPPED, TX_DROPPED, RX_ERRORS, TX_ERRORS, QUANTITIES };

static const struct wsg_quantity quantities[QUANTITIES] = {
    [RX] = {"net.rx", "B/s", "received by an interface, with headers; RDMA goes past it", false},
    [TX] = {"net.tx", "B/s", "sent by an interface, with headers", false},
    [RX_PACKETS] = {"net.rx_packets", "packets/s", "received by an interface", false},
    [TX_PACKETS] = {"net.tx_packets", "packets/s", "sent by an interface", false},
    [RX_DROPPED] = {"net.rx_dropped", "packets/s", "received and dropped, as for want of buffers", false},
    [TX_DROPPED] = {"net.tx_dropped", "packets/s", "dropped before they were sent", false},
    [RX_ERRORS] = {"net.rx_errors", "packets/s", "received damaged", true},
    [TX_ERRORS] = {"net.tx_errors", "packets/s", "that could not be sent", true},
};

/* Each one's place among the numbers of a line of /proc/net/dev. */
static const size_t places[QUANTITIES] = {[RX] = 0, [RX_PACKETS] = 1, [RX_ERRORS] = 2,  [RX_DROPPED] = 3,
                                          [TX] = 8, [TX_PACKETS] = 9, [TX_ERRORS] = 10, [TX_DROPPED] = 11};
enum { NUMBERS = 12, NAME_BYTES = 32 };

struct interface {
    uint64_t run; /* in which it was last listed */
    bool selected, up;
    uint64_t first_bytes;
};

struct net {
    struct wsg_file_buffer file;
    struct wsg_map interfaces; /* by the hash of their names */
    uint64_t runs;
};

/* One that is down has no tracks until it carries something. */
static void take_line(struct net *net, struct wsg_collection *collection, const char *line)
{
    line += strspn(line, " ");
    const size_t length = strcspn(line, ":\n");
    uint64_t numbers[NUMBERS];
    if (length >= NAME_BYTES || line[length] != ':' || wsg_file_numbers(line + length + 1, numbers, NUMBERS) < NUMBERS)
        return;
    char name[NAME_BYTES] = "", condition[16];
    memcpy(name, line, length);
    struct interface *interface = wsg_map_put(&net->interfaces, wsg_hash_bytes(name, length));
    if (!interface)
        return;
    const uint64_t bytes = numbers[places[RX]] + numbers[places[TX]];
    if (!interface->run) {
        interface->selected = wsg_collection_add_nic(collection, name);
        interface->first_bytes = bytes;
        interface->up = !interface->selected ||
                        !wsg_file_text(condition, sizeof condition, "%s/sys/class/net/%s/operstate",
                                       wsg_collection_root(collection), name) ||
                        strcmp(condition, "down") != 0;
    }
    interface->run = net->runs;
    interface->up |= bytes != interface->first_bytes;
    for (size_t i = 0; interface->selected && interface->up && i < QUANTITIES; i++)
        wsg_collection_put_total(collection, (struct wsg_track){i, 0, name}, numbers[places[i]], 64, 1);
}

static bool is_gone(uint64_t key, void *interface, void *net)
{
    (void)key;
    return ((struct interface *)interface)->run != ((struct net *)net)->runs;
}

/* Under another root "net" would lead through "self" to our own namespace, so that of its first process comes first. */
static int read_interfaces(struct net *net, struct wsg_collection *collection, struct wsg_error *error)
{
    const char *root = wsg_collection_root(collection);
    int result = *root ? wsg_file_whole(&net->file, "%s/proc/1/net/dev", root) : -ENOENT;
    if (result < 0 && (result = wsg_file_whole(&net->file, "%s/proc/net/dev", root)) < 0)
        return wsg_error_set(error, -result, "can't read %s/proc/net/dev: %s", root, strerror(-result));
    net->runs++;
    for (const char *line = net->file.text; line; line = wsg_file_next_line(line))
        take_line(net, collection, line);
    wsg_map_remove_if(&net->interfaces, is_gone, net);
    return 0;
}

static void shut_down(void *state)
{
    struct net *net = state;
    free(net->file.text);
    wsg_map_free(&net->interfaces);
}

static int set_up(void *state, struct wsg_collection *collection, struct wsg_error *error)
{
    struct net *net = state;
    net->interfaces = WSG_MAP_OF(struct interface);
    int result = read_interfaces(net, collection, error);
    if (result < 0)
        shut_down(net);
    return result == -ENOENT ? -ENODEV : result;
}

static int sample(void *state, struct wsg_collection *collection, struct wsg_error *error)
{
    for (size_t i = 0; i < QUANTITIES; i++)
        if (wsg_collection_wants(collection, i))
            return read_interfaces(state, collection, error);
    return 0;
}

const struct wsg_collector wsg_net_collector = {
    .name = "net",
    .quantities = quantities,
    .quantity_count = QUANTITIES,
    .state_bytes = sizeof(struct net),
    .set_up = set_up,
    .passes = {{sample, 0}},
    .shut_down = shut_down,
};
