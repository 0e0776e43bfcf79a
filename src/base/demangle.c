#include "base/demangle.h"

#include <setjmp.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

/* The demangler's stack grows with its input, and back references let its output grow exponentially. */
#define LONGEST_MANGLED_BYTES 8192
#define LONGEST_DEMANGLED_BYTES (256L * 1024)

struct demangling {
    FILE *out;
    jmp_buf too_long;
};

static void take_piece(const char *piece, size_t length, void *context)
{
    struct demangling *demangling = context;
    /* The callback interface holds nothing on the heap, so leaving it leaks nothing. */
    if (ftell(demangling->out) > LONGEST_DEMANGLED_BYTES)
        longjmp(demangling->too_long, 1);
    fwrite(piece, 1, length, demangling->out);
}

static bool demangle(FILE *out, const char *symbol)
{
    struct demangling demangling = {.out = out};
    if (setjmp(demangling.too_long))
        return false;
    /* The default limit refuses symbols over 1,024 bytes, and CUTLASS's are longer. */
    return cplus_demangle_v3_callback(symbol, DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT, take_piece, &demangling);
}

void wsg_demangle(FILE *out, struct wsg_text symbol)
{
    bool mangled = strncmp(symbol.bytes, "_Z", 2) == 0 && symbol.length <= LONGEST_MANGLED_BYTES &&
                   strlen(symbol.bytes) == symbol.length;
    if (mangled && demangle(out, symbol.bytes))
        return;
    rewind(out);
    fwrite(symbol.bytes, 1, symbol.length, out);
}
