#include "engine/base/region.h"

#include <string.h>

#define CHUNK_BYTES 2048
#define ALIGNMENT 16
/* A plan has thousands of small pieces, which share chunks. The sanitizer must see each on its own. */
#ifdef __SANITIZE_ADDRESS__
#define LARGEST_PIECE 0
#else
#define LARGEST_PIECE 512
#endif

typedef struct {
    void *object;
    GDestroyNotify destroy;
} Owned;

struct SkRegion {
    GArray *owned;
    char *next; /* in the newest chunk */
    size_t room;
};

SkRegion *sk_region_new(void) {
    SkRegion *region = g_new0(SkRegion, 1);
    region->owned = g_array_new(FALSE, FALSE, sizeof(Owned));
    return region;
}

void sk_region_free(SkRegion *region) {
    if (region == NULL)
        return;
    for (size_t i = region->owned->len; i-- > 0;) {
        Owned owned = g_array_index(region->owned, Owned, i);
        owned.destroy(owned.object);
    }
    g_array_unref(region->owned);
    g_free(region);
}

void *sk_region_own(SkRegion *region, void *object, GDestroyNotify destroy) {
    Owned owned = {object, destroy};
    if (object != NULL)
        g_array_append_val(region->owned, owned);
    return object;
}

void *sk_region_alloc(SkRegion *region, size_t count, size_t size) {
    size_t bytes;
    if (__builtin_mul_overflow(MAX(count, 1), MAX(size, 1), &bytes) || bytes > LARGEST_PIECE)
        return sk_region_own(region, g_malloc0_n(MAX(count, 1), MAX(size, 1)), g_free);
    bytes += -bytes % ALIGNMENT;
    if (bytes > region->room) {
        region->next = sk_region_own(region, g_malloc0(CHUNK_BYTES), g_free);
        region->room = CHUNK_BYTES;
    }
    region->next += bytes;
    region->room -= bytes;
    return region->next - bytes;
}

void *sk_region_copy(SkRegion *region, const void *items, size_t count, size_t size) {
    void *copy = sk_region_alloc(region, count, size);
    return count > 0 ? memcpy(copy, items, count * size) : copy;
}

char *sk_region_strndup(SkRegion *region, const char *text, size_t length) {
    char *copy = sk_region_alloc(region, length + 1, 1);
    return length > 0 ? memcpy(copy, text, length) : copy;
}

char *sk_region_printf(SkRegion *region, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return sk_region_own(region, text, g_free);
}

GPtrArray *sk_region_list(SkRegion *region) {
    return sk_region_own(region, g_ptr_array_new(), (GDestroyNotify)g_ptr_array_unref);
}
