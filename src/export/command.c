#include "export/command.h"

#include <string.h>

#include "base/text.h"
#include "format/folder.h"

struct wsg_command wsg_command_for(const char *verb, const char *const *paths, size_t count)
{
    struct wsg_command command;
    snprintf(command.text, sizeof command.text, "warpsight %s", verb);
    if (count == 1 && strcmp(paths[0], WSG_DEFAULT_RECORDING) == 0)
        return command;
    for (size_t i = 0; i < count; i++) {
        char word[512];
        size_t used = strlen(command.text);
        if (!wsg_text_for_shell(word, sizeof word, paths[i]) || used + strlen(word) > sizeof word) {
            snprintf(command.text, sizeof command.text, "warpsight %s -i PATH", verb);
            break;
        }
        snprintf(command.text + used, sizeof command.text - used, " -i %s", word);
    }
    return command;
}
