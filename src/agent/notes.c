#include "agent/notes.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"

enum { MOST_NOTES = 16 }; /* more would be a vendor library repeating itself */

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards the rest; nothing else is locked under it */
static size_t count;
static struct {
    enum wsg_level level;
    struct wsg_error message;
} notes[MOST_NOTES];

void wsg_notes_add(enum wsg_level level, const char *text)
{
    pthread_mutex_lock(&lock);
    bool fresh = count < MOST_NOTES;
    for (size_t i = 0; i < count; i++)
        fresh &= strncmp(notes[i].message.text, text, sizeof notes[i].message.text - 1) != 0;
    if (fresh) {
        notes[count].level = level;
        snprintf(notes[count++].message.text, sizeof notes->message.text, "%s", text);
    }
    pthread_mutex_unlock(&lock);
    if (fresh)
        wsg_log(level, "%s", text);
}

const char *wsg_notes_next(size_t *cursor, enum wsg_level *level)
{
    const char *text = NULL;
    pthread_mutex_lock(&lock);
    if (*cursor < count) {
        *level = notes[*cursor].level;
        text = notes[(*cursor)++].message.text;
    }
    pthread_mutex_unlock(&lock);
    return text;
}

void wsg_notes_clear(bool forked)
{
    if (forked)
        lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    count = 0;
    pthread_mutex_unlock(&lock);
}
