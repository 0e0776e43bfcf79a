/* What a CUDA or HIP call does, from its name. */
#include <fnmatch.h>
#include <stdio.h>

#include "base/array.h"
#include "import/builder.h"

/* The first pattern that matches decides. */
static const struct {
    const char *pattern;
    enum wsg_call_class call_class;
} rules[] = {
    {"*GraphLaunch", WSG_CALL_GRAPH_LAUNCH},
    {"*Graph*", WSG_CALL_OTHER},
    {"*Launch*Kernel*", WSG_CALL_LAUNCH},
    {"*LaunchGrid*", WSG_CALL_LAUNCH},
    {"*LaunchByPtr", WSG_CALL_LAUNCH},
    {"*Launch", WSG_CALL_LAUNCH},
    {"*Memcpy*", WSG_CALL_COPY},
    {"*Memset*", WSG_CALL_MEMSET},
    {"*Malloc*", WSG_CALL_ALLOCATE},
    {"*MemAlloc*", WSG_CALL_ALLOCATE},
    {"*HostAlloc", WSG_CALL_ALLOCATE},
    {"*HostRegister", WSG_CALL_ALLOCATE},
    {"*MemCreate", WSG_CALL_ALLOCATE},
    {"*MemMap", WSG_CALL_ALLOCATE},
    {"*Free*", WSG_CALL_FREE},
    {"*HostUnregister", WSG_CALL_FREE},
    {"*MemRelease", WSG_CALL_FREE},
    {"*MemUnmap", WSG_CALL_FREE},
    {"*Synchronize", WSG_CALL_SYNCHRONIZE},
    {"*StreamWaitEvent", WSG_CALL_STREAM_WAIT},
    {"*EventRecord*", WSG_CALL_EVENT_RECORD},
};

enum wsg_call_class wsg_call_class_of(struct wsg_text name, struct wsg_text *bare)
{
    char word[96];
    *bare = name;
    snprintf(word, sizeof word, "%.*s", (int)WSG_MIN(name.length, sizeof word), name.bytes);
    if (name.length >= sizeof word || (strncmp(word, "cu", 2) != 0 && strncmp(word, "hip", 3) != 0))
        return WSG_CALL_OTHER;
    bare->length = strcspn(word, "_");
    word[bare->length] = '\0';
    for (size_t i = 0; i < WSG_COUNT_OF(rules); i++)
        if (fnmatch(rules[i].pattern, word, 0) == 0)
            return rules[i].call_class;
    return WSG_CALL_OTHER;
}
