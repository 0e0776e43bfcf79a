/* Built twice with different build ids and frames, and the same size, so that one is loaded where the other was. */
#include <stdint.h>
#include <unistd.h>

void plugin_call(void (*function)(void));
void plugin_repeat(void (*launch)(const char *name, uint64_t length_ns, unsigned stream));

void plugin_call(void (*function)(void))
{
    volatile char room[ROOM];
    room[0] = 1;
    function();
    room[1] = room[0];
}

void plugin_repeat(void (*launch)(const char *name, uint64_t length_ns, unsigned stream))
{
    for (;; usleep(50))
        launch("endless", 1, 1);
}
