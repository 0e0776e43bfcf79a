/* One run of a GPU's PM sampler. One thread at a time. */
#ifndef WSG_NVIDIA_PM_SESSION_H
#define WSG_NVIDIA_PM_SESSION_H

#include "nvidia/foreign_clock.h"
#include "nvidia/schedule.h"

/* Gets each sample whose times are sound, on the one clock, with a value for each of the schedule's metrics. */
struct wsg_pm_sink {
    void (*take)(void *context, uint64_t start_ns, uint64_t end_ns, const double *values);
    void *context;
};

struct wsg_pm_settings {
    uint64_t interval_ns, look_back_ns;
};

/* All zeroes is a session that does not run. */
struct wsg_pm_session {
    CUpti_PmSampling_Object *object;
    const struct wsg_schedule *schedule;
    struct wsg_pm_settings settings;
    bool by_cycles;
    size_t hardware_bytes, hardware_samples;
    uint8_t *image;
    size_t image_bytes, image_samples, read_samples;
    double *values;
    uint64_t decoded_ns;
    uint64_t taken_ns;    /* the end of the last sample that was taken */
    uint64_t earliest_ns; /* no sound sample of the next decode begins before this */
    struct wsg_foreign_clock clock;
};

/* CUPTI keeps pointing into the schedule until the stop. */
int wsg_pm_start(struct wsg_pm_session *session, const struct wsg_chip *chip, const struct wsg_schedule *schedule,
                 struct wsg_pm_settings settings, struct wsg_error *error);

/* How often to decode. */
uint64_t wsg_pm_period_ns(struct wsg_pm_settings settings);

/* -EOVERFLOW: the hardware's buffer overflowed, and this session will give no more. */
int wsg_pm_decode(struct wsg_pm_session *session, const struct wsg_pm_sink *sink, struct wsg_error *error);

/* Stops, decodes what is left, and frees the hardware, even if that decoding fails. */
int wsg_pm_stop(struct wsg_pm_session *session, const struct wsg_pm_sink *sink, struct wsg_error *error);

#endif
