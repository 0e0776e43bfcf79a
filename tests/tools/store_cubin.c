/* store_cubin FOLDER CHECKSUM: adds the cubin on stdin to a recording, as the injected library does. */
#include <stdio.h>
#include <stdlib.h>

#include "base/array.h"
#include "format/cubins.h"

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    char *bytes = NULL;
    size_t size = 0;
    size_t capacity = 0;
    while (!feof(stdin) && !ferror(stdin) && WSG_RESERVE(bytes, capacity, size + BUFSIZ) == 0)
        size += fread(bytes + size, 1, capacity - size, stdin);
    struct wsg_error error;
    int result = wsg_cubin_store(argv[1], strtoull(argv[2], NULL, 0), bytes, size, &error);
    if (result < 0)
        fprintf(stderr, "%s\n", error.text);
    free(bytes);
    return result < 0;
}
