/* The recorder's and the doctor's side of AMD's tracing: the plug-in's environment, and building it. */
#ifndef WSG_LAUNCHER_ROCM_H
#define WSG_LAUNCHER_ROCM_H

#include "launcher/injection.h"
#include "rocm/plugin_file.h"
#include "sampler/counter_plan.h"

/* As wsg_rocm_plugin_load, for the library that this executable injects. */
int wsg_rocm_find(char path[PATH_MAX], const struct wsg_rocm_plugin **plugin, struct wsg_error *error);

/* The same, and tries in a child process whether its SDK loads. */
int wsg_rocm_try(char path[PATH_MAX], const struct wsg_rocm_plugin **plugin, struct wsg_error *error);

/*
 * Sets this process's environment so that its children's ROCm loads the plug-in. If that can't be, on a machine with
 * AMD GPUs, it logs why. Returns whether that was a warning, which is then in `message`.
 */
bool wsg_rocm_export(const char *library, const struct wsg_settings *settings, struct wsg_error *message);

/* Reads --counters as AMD's names or as NVIDIA's, by the machine's GPUs. */
int wsg_rocm_read_counters(struct wsg_counter_plan *plan, const struct wsg_settings *settings, struct wsg_error *error);

/* The ROCm to build against: `named` unless that is NULL, or else $ROCM_PATH, /opt/rocm or /usr. */
int wsg_rocm_root(const char *named, char root[PATH_MAX], struct wsg_error *error);

/* Compiles the plug-in with $CC or cc into the user's own place, which it gives. A failure keeps the last one. */
int wsg_rocm_build(const char *root, char path[PATH_MAX], struct wsg_error *error);

#endif
