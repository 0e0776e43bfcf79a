/* RDMA ports (InfiniBand, RoCE, EFA, AMD's AI NIC): traffic, congestion and trouble, under one name for every driver.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "host/files.h"
#include "sampler/collector.h"

#define DEVICES "%s/sys/class/infiniband"
#define HW "hw_counters/"

enum {
    RX,
    TX,
    RX_PACKETS,
    TX_PACKETS,
    CNP_RX,
    CNP_TX,
    ECN_MARKED,
    TX_WAIT,
    TIMEOUTS,
    SEQUENCE_ERRORS,
    OUT_OF_SEQUENCE,
    QUANTITIES
};

static const struct wsg_quantity quantities[QUANTITIES] = {
    [RX] = {"rdma.rx", "B/s", "received by an RDMA port", false},
    [TX] = {"rdma.tx", "B/s", "sent by an RDMA port", false},
    [RX_PACKETS] = {"rdma.rx_packets", "packets/s", "received by an RDMA port", false},
    [TX_PACKETS] = {"rdma.tx_packets", "packets/s", "sent by an RDMA port", false},
    [CNP_RX] = {"rdma.cnp_rx", "packets/s", "congestion notifications that told this port to slow down", false},
    [CNP_TX] = {"rdma.cnp_tx", "packets/s", "congestion notifications that it sent", false},
    [ECN_MARKED] = {"rdma.ecn_marked", "packets/s", "received with a switch's mark of congestion", false},
    [TX_WAIT] = {"rdma.tx_wait", "ticks/s", "time in which it had data to send and could not", false},
    [TIMEOUTS] = {"rdma.timeouts", "timeouts/s", "acknowledgements that did not come in time", false},
    [SEQUENCE_ERRORS] = {"rdma.sequence_errors", "errors/s", "a peer's reports that packets were missing", false},
    [OUT_OF_SEQUENCE] = {"rdma.out_of_sequence", "packets/s", "received out of order", false},
};

/* The first source of a quantity that a port has is taken. Its second file, if there is one, is added. */
static const struct source {
    size_t quantity;
    const char *files[2];
    double scale;
} sources[] = {
    /* InfiniBand's own, which count 4-byte words */
    {RX, {"counters/port_rcv_data"}, 4},
    {TX, {"counters/port_xmit_data"}, 4},
    {RX_PACKETS, {"counters/port_rcv_packets"}, 1},
    {TX_PACKETS, {"counters/port_xmit_packets"}, 1},
    {TX_WAIT, {"counters/port_xmit_wait"}, 1},
    /* mlx5, and bnxt_re in newer kernels */
    {CNP_RX, {HW "rp_cnp_handled"}, 1},
    {CNP_TX, {HW "np_cnp_sent"}, 1},
    {ECN_MARKED, {HW "np_ecn_marked_roce_packets"}, 1},
    {TIMEOUTS, {HW "local_ack_timeout_err"}, 1},
    {SEQUENCE_ERRORS, {HW "packet_seq_err", HW "implied_nak_seq_err"}, 1},
    {OUT_OF_SEQUENCE, {HW "out_of_sequence"}, 1},
    /* bnxt_re and efa */
    {RX, {HW "rx_bytes"}, 1},
    {TX, {HW "tx_bytes"}, 1},
    {RX_PACKETS, {HW "rx_pkts"}, 1},
    {TX_PACKETS, {HW "tx_pkts"}, 1},
    {CNP_RX, {HW "rx_cnp_pkts"}, 1},
    {CNP_TX, {HW "tx_cnp_pkts"}, 1},
    {CNP_TX, {HW "np_cnp_pkts"}, 1},
    {ECN_MARKED, {HW "rx_ecn_marked_pkts"}, 1},
    {TIMEOUTS, {HW "to_retransmits"}, 1},
    {TIMEOUTS, {HW "retrans_timeout_events"}, 1},
    {SEQUENCE_ERRORS, {HW "seq_err_naks_rcvd"}, 1},
    {OUT_OF_SEQUENCE, {HW "oos_drop_count"}, 1},
    /* irdma */
    {RX, {HW "ip4InOctets", HW "ip6InOctets"}, 1},
    {TX, {HW "ip4OutOctets", HW "ip6OutOctets"}, 1},
    {RX_PACKETS, {HW "ip4InPkts", HW "ip6InPkts"}, 1},
    {TX_PACKETS, {HW "ip4OutPkts", HW "ip6OutPkts"}, 1},
    {CNP_RX, {HW "cnpHandled"}, 1},
    {CNP_TX, {HW "cnpSent"}, 1},
    {ECN_MARKED, {HW "RxECNMrkd"}, 1},
    /* ionic, whose names come from the card's firmware, misspelling and all */
    {RX, {HW "rx_rdma_ucast_bytes", HW "rx_rdma_mcast_bytes"}, 1},
    {TX, {HW "tx_rdma_ucast_bytes", HW "tx_rdma_mcast_bytes"}, 1},
    {RX_PACKETS, {HW "rx_rdma_ucast_pkts", HW "rx_rdma_mcast_pkts"}, 1},
    {TX_PACKETS, {HW "tx_rdma_ucast_pkts", HW "tx_rdma_mcast_pkts"}, 1},
    {CNP_RX, {HW "rx_rdma_cnp_pkts"}, 1},
    {CNP_TX, {HW "tx_rdma_cnp_pkts"}, 1},
    {ECN_MARKED, {HW "rx_rdma_ecn_pkts"}, 1},
    {TIMEOUTS, {HW "tx_rdma_ack_timeout"}, 1},
    {SEQUENCE_ERRORS, {HW "req_rx_pkt_seq_err", HW "req_rx_impl_nak_seq_err"}, 1},
    {OUT_OF_SEQUENCE, {HW "resp_rx_outouf_seq"}, 1},
};

struct port {
    char subject[64]; /* "mlx5_0/1" */
    char path[128];   /* "mlx5_0/ports/1" */
    const struct source *sources[QUANTITIES];
    bool has_second[QUANTITIES];
    atomic_bool up; /* it has been, at some time */
};

struct rdma {
    struct wsg_collection *collection; /* during the set-up, as is `device` */
    const char *root, *device;
    struct port *ports;
    size_t count, capacity;
};

static bool is_up(const struct rdma *rdma, const struct port *port)
{
    char state[32];
    wsg_file_text(state, sizeof state, DEVICES "/%s/state", rdma->root, port->path);
    return !strstr(state, "DOWN");
}

/* A file may be there and say "N/A", and all-ones is what a counter shows that is full or that the card lacks. */
static bool read_file(const struct rdma *rdma, const struct port *port, const char *file, uint64_t *number)
{
    return file && wsg_file_number(number, DEVICES "/%s/%s", rdma->root, port->path, file) && *number != UINT64_MAX &&
           *number != UINT32_MAX;
}

static void add_port(const char *number, void *context)
{
    struct rdma *rdma = context;
    if (WSG_RESERVE(rdma->ports, rdma->capacity, rdma->count + 1) < 0)
        return;
    struct port *port = &rdma->ports[rdma->count++];
    snprintf(port->subject, sizeof port->subject, "%s/%s", rdma->device, number);
    snprintf(port->path, sizeof port->path, "%s/ports/%s", rdma->device, number);
    port->up = is_up(rdma, port);
    uint64_t total = 0;
    for (const struct source *source = sources; source < sources + WSG_COUNT_OF(sources); source++) {
        if (port->sources[source->quantity] || !wsg_collection_wants(rdma->collection, source->quantity) ||
            !read_file(rdma, port, source->files[0], &total))
            continue;
        port->sources[source->quantity] = source;
        port->has_second[source->quantity] = read_file(rdma, port, source->files[1], &total);
    }
}

static void add_device(const char *name, void *context)
{
    struct rdma *rdma = context;
    rdma->device = name;
    if (wsg_collection_add_nic(rdma->collection, name))
        wsg_file_list(add_port, rdma, DEVICES "/%s/ports", rdma->root, name);
}

static int set_up(void *state, struct wsg_collection *collection, struct wsg_error *error)
{
    (void)error;
    struct rdma *rdma = state;
    rdma->collection = collection;
    rdma->root = wsg_collection_root(collection);
    wsg_file_list(add_device, rdma, DEVICES, rdma->root);
    return rdma->count ? 0 : -ENODEV;
}

static void put_totals(const struct rdma *rdma, struct wsg_collection *collection, size_t first, size_t end)
{
    for (const struct port *port = rdma->ports; port < rdma->ports + rdma->count; port++) {
        for (size_t i = first; port->up && i < end; i++) {
            const struct source *source = port->sources[i];
            uint64_t total = 0, more = 0;
            if (source && wsg_collection_wants(collection, i) && read_file(rdma, port, source->files[0], &total) &&
                (!port->has_second[i] || read_file(rdma, port, source->files[1], &more)))
                wsg_collection_put_total(collection, (struct wsg_track){i, 0, port->subject}, total + more, 64,
                                         source->scale);
        }
    }
}

static int sample_bytes(void *state, struct wsg_collection *collection, struct wsg_error *error)
{
    (void)error;
    put_totals(state, collection, RX, RX_PACKETS);
    return 0;
}

/* Each file is a command to the card's firmware, so all but the bytes are read seldom. */
static int sample_the_rest(void *state, struct wsg_collection *collection, struct wsg_error *error)
{
    (void)error;
    struct rdma *rdma = state;
    for (struct port *port = rdma->ports; port < rdma->ports + rdma->count; port++)
        port->up = port->up || is_up(rdma, port);
    put_totals(rdma, collection, RX_PACKETS, QUANTITIES);
    return 0;
}

static void shut_down(void *state)
{
    free(((struct rdma *)state)->ports);
}

const struct wsg_collector wsg_rdma_collector = {
    .name = "rdma",
    .quantities = quantities,
    .quantity_count = QUANTITIES,
    .state_bytes = sizeof(struct rdma),
    .set_up = set_up,
    /* The kernel keeps a driver's counters for 10 ms, and a faster pass would see them move in jumps. */
    .passes = {{sample_bytes, 50 * WSG_MILLISECOND_NS}, {sample_the_rest, WSG_SECOND_NS}},
    .shut_down = shut_down,
};
