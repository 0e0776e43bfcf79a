#include "launcher/annotation.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/process.h"
#include "format/folder.h"

#define ENV_PROGRESS "WARPSIGHT_ANNOTATE_PROGRESS"

/* Offsets in the progress file. Any process sets a stage's byte on reaching it; the last failure's text follows. */
enum { PYTHON_STARTED, TORCH_IMPORTED, REGION_NAMED, FAILURE, PROGRESS_BYTES = FAILURE + 256 };

static int prepend_to_python_path(const char *library, struct wsg_error *error)
{
    char folder[PATH_MAX];
    char entry[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*swarpsight/annotate", (int)(basename(library) - library), library);
    snprintf(entry, sizeof entry, "%s/sitecustomize.py", folder);
    if (access(entry, R_OK) != 0)
        return wsg_error_set(error, errno, "--annotate: can't read %s: %s; copy Warpsight's lib folder whole", entry,
                             strerror(errno));
    if (strchr(folder, ':'))
        return wsg_error_set(error, EINVAL, "--annotate: PYTHONPATH can't hold the colon in %s; move Warpsight",
                             folder);
    const char *old = getenv("PYTHONPATH");
    char *path = NULL;
    if (asprintf(&path, "%s%s%s", folder, old && *old ? ":" : "", old ? old : "") < 0)
        path = NULL;
    bool done = path && setenv("PYTHONPATH", path, 1) == 0;
    free(path);
    return done ? 0 : wsg_error_set(error, ENOMEM, "can't set PYTHONPATH: %s", strerror(ENOMEM));
}

int wsg_annotation_begin(struct wsg_annotation_run *run, const char *library, const char *folder,
                         struct wsg_error *error)
{
    int result = prepend_to_python_path(library, error);
    if (result < 0)
        return result;
    snprintf(run->progress, sizeof run->progress, "%s/" WSG_OWN_FILE_PREFIX "annotate-XXXXXX", folder);
    int file = mkostemp(run->progress, O_CLOEXEC);
    /* The room is taken now. Without any, the program is annotated all the same, and we say nothing of how it went. */
    static const char zeroes[PROGRESS_BYTES];
    if (file < 0 || write(file, zeroes, sizeof zeroes) != sizeof zeroes ||
        setenv(ENV_PROGRESS, run->progress, 1) != 0) {
        if (file >= 0)
            unlink(run->progress);
        run->progress[0] = '\0';
    }
    if (file >= 0)
        close(file);
    return 0;
}

static const char *why_no_effect(const char *progress)
{
    if (progress[REGION_NAMED])
        return NULL;
    if (progress[TORCH_IMPORTED])
        return "the program imported torch, but ran no module, backward pass or optimizer outside compiled code";
    if (progress[PYTHON_STARTED])
        return "no Python that it reached imported torch";
    return "it reached no Python 3.9 or later; run Python without -I, -E or -S, and add to PYTHONPATH rather than "
           "replace it";
}

bool wsg_annotation_end(struct wsg_annotation_run *run, struct wsg_error *message)
{
    if (!run->progress[0])
        return false;
    char progress[PROGRESS_BYTES + 1];
    size_t length = wsg_read_small_file(run->progress, progress, sizeof progress);
    unlink(run->progress);
    run->progress[0] = '\0';
    if (length != PROGRESS_BYTES)
        return false;
    const char *why = why_no_effect(progress);
    if (progress[FAILURE] && progress[TORCH_IMPORTED])
        wsg_error_set(message, 0, "--annotate torch left some work unnamed: %s", progress + FAILURE);
    else if (progress[FAILURE])
        wsg_error_set(message, 0,
                      "--annotate torch had no effect: it needs PyTorch 2.3 or later and "
                      "Warpsight's library in CUDA_INJECTION64_PATH, and met %s",
                      progress + FAILURE);
    else if (why)
        wsg_error_set(message, 0, "--annotate torch had no effect: %s", why);
    return progress[FAILURE] || why;
}
