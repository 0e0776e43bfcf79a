#include "tables/failure.h"

#include <string.h>

#include "base/text.h"
#include "warpsight/tables.h"

static _Thread_local char latest[2 * sizeof(struct wsg_error)];

int wsg_failure_set(int code, const char *message)
{
    wsg_text_for_terminal(latest, sizeof latest, message, strlen(message));
    return -code;
}

int wsg_failure_keep(int result, const struct wsg_error *error)
{
    return result < 0 ? wsg_failure_set(-result, error->text) : result;
}

const char *wsg_tables_last_error(void)
{
    return latest;
}
