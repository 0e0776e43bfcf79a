#include "format/cubins.h"

#include <string.h>

int wsg_cubin_store(const char *folder, uint64_t checksum, const void *bytes, size_t size, struct wsg_error *error)
{
    wsg_code_folder_await(folder);
    wsg_code_file_renew(folder, WSG_CODE_CUBIN, checksum);
    if (wsg_code_file_exists(folder, WSG_CODE_CUBIN, checksum))
        return 0;
    return wsg_code_file_write(folder, WSG_CODE_CUBIN, checksum, bytes, size, error);
}

int wsg_cubin_load(const char *folder, uint64_t checksum, void **bytes, size_t *size, struct wsg_error *error)
{
    return wsg_code_file_read(folder, WSG_CODE_CUBIN, checksum, bytes, size, error);
}

bool wsg_cubin_names_sources(const void *bytes, size_t size)
{
    static const char section[] = ".debug_line";
    return memmem(bytes, size, section, sizeof section) != NULL;
}
