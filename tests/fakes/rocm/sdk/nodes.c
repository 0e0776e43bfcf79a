/* Linked into the plug-in with --wrap=access, since the fake's GPUs have no files in /dev. */
#include <string.h>

int __wrap_access(const char *path, int mode);

int __wrap_access(const char *path, int mode)
{
    (void)mode;
    return strncmp(path, "/dev/dri/renderD1", strlen("/dev/dri/renderD1")) == 0 ? 0 : -1;
}
