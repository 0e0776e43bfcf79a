#include "export/timeline/spill.h"

#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PAGE_NUMBERS = 512, CACHED_PAGES = 512 };

/* Page n is cached in slot n % CACHED_PAGES. */
struct wsg_spill_page {
    uint64_t number;
    bool dirty;
    uint64_t values[PAGE_NUMBERS];
};

static FILE *open_nameless_file(void)
{
    const char *folder = getenv("TMPDIR");
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/warpsight-XXXXXX", folder && *folder ? folder : "/tmp");
    int descriptor = mkstemp(path);
    if (descriptor < 0)
        return NULL;
    unlink(path);
    FILE *file = fdopen(descriptor, "w+");
    if (!file)
        close(descriptor);
    return file;
}

static int transfer(struct wsg_spill *spill, struct wsg_spill_page *page, bool store)
{
    if (!spill->file)
        spill->file = open_nameless_file();
    if (!spill->file)
        return -errno;
    int descriptor = fileno(spill->file);
    off_t offset = (off_t)(page->number * sizeof page->values);
    ssize_t done = store ? pwrite(descriptor, page->values, sizeof page->values, offset)
                         : pread(descriptor, page->values, sizeof page->values, offset);
    if (done < 0)
        return -errno;
    if ((size_t)done < sizeof page->values)
        return store ? -ENOSPC : -EIO;
    return 0;
}

static uint64_t *locate(struct wsg_spill *spill, uint64_t index, bool to_write)
{
    if (!spill->pages)
        spill->pages = calloc(CACHED_PAGES, sizeof *spill->pages);
    if (!spill->pages)
        spill->failure = -ENOMEM;
    if (spill->failure)
        return NULL;
    uint64_t page_rows = PAGE_NUMBERS / spill->columns, number = index / page_rows;
    struct wsg_spill_page *page = &spill->pages[number % CACHED_PAGES];
    if (page->number != number) {
        if (page->dirty)
            spill->failure = transfer(spill, page, true);
        page->number = number;
        page->dirty = false;
        if (!spill->failure && number * page_rows < spill->rows)
            spill->failure = transfer(spill, page, false);
    }
    page->dirty |= to_write;
    return spill->failure ? NULL : page->values + index % page_rows * spill->columns;
}

void wsg_spill_add(struct wsg_spill *spill, const uint64_t *row)
{
    uint64_t *place = locate(spill, spill->rows, true);
    if (!place)
        return;
    memcpy(place, row, spill->columns * sizeof *row);
    spill->rows++;
}

const uint64_t *wsg_spill_row(struct wsg_spill *spill, uint64_t index)
{
    static const uint64_t zeroes[PAGE_NUMBERS];
    const uint64_t *row = locate(spill, index, false);
    return row ? row : zeroes;
}

uint64_t wsg_spill_find(struct wsg_spill *spill, uint64_t time_ns, uint64_t hint)
{
    /* Widens [low, high] around the hint by doubling steps until it holds the answer, then halves it. */
    uint64_t low = hint < spill->rows ? hint : spill->rows, high = low;
    for (uint64_t step = 1; low > 0 && *wsg_spill_row(spill, low - 1) >= time_ns; step *= 2) {
        high = low - 1;
        low = low > step ? low - step : 0;
    }
    for (uint64_t step = 1; high < spill->rows && *wsg_spill_row(spill, high) < time_ns; step *= 2) {
        low = high + 1;
        high = spill->rows - high > step ? high + step : spill->rows;
    }
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        if (*wsg_spill_row(spill, middle) < time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

int wsg_spill_free(struct wsg_spill *spill)
{
    int failure = spill->failure;
    free(spill->pages);
    if (spill->file)
        fclose(spill->file);
    *spill = (struct wsg_spill){.columns = spill->columns};
    return failure;
}
