/* AMD SMI, loaded at run time and used only if the layout of its version is known. One thread uses each at a time. */
#ifndef WSG_AMD_SMI_H
#define WSG_AMD_SMI_H

#include "amd/cards.h"
#include "amd/smi_metrics.h"
#include "base/error.h"

/* The path of the library to use, with --sysroot too; or "none". */
#define WSG_ENV_AMDSMI "WARPSIGHT_AMDSMI"

struct wsg_smi;

struct wsg_smi_library {
    char path[PATH_MAX];
    struct wsg_smi_version version;
};

/* It reads this machine's own /sys, so under another root it is used only if it is asked for by name. */
bool wsg_smi_suits_root(const char *root);

/*
 * The cards must outlive it. -ENODEV: it is not installed, or is turned off. The library stays loaded in any case, and
 * may fork in any call.
 */
int wsg_smi_open(struct wsg_amd_card *cards, size_t count, struct wsg_smi **out, struct wsg_error *error);
void wsg_smi_close(struct wsg_smi *smi);

const struct wsg_smi_library *wsg_smi_library(const struct wsg_smi *smi);
bool wsg_smi_knows(const struct wsg_smi *smi, size_t card);

/* Takes new handles, from a library that is started afresh unless something else in this process uses it. */
int wsg_smi_renew(struct wsg_smi *smi, struct wsg_error *error);

/* Sets what the library tells of a card, which must be awake. After a failure that may be a part of it. */
int wsg_smi_read(struct wsg_smi *smi, size_t card, struct wsg_amd_reading *reading, struct wsg_error *error);

/* No later reading of the card will reach back to before this moment. */
void wsg_smi_forget(struct wsg_smi *smi, size_t card);

#endif
