#include "engine/base/pages.h"

#include <glib.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

#define KEPT_FOR_US (5 * G_TIME_SPAN_SECOND)
#define MOST_MAPPINGS_SEARCHED 1024

/* Lies at the start of the mapping that it describes. */
typedef struct {
    GList link;
    size_t bytes;
    int64_t expires_us;
} Kept;

static GMutex lock;
static GQueue kept; /* the newest first */
static atomic_size_t kept_bytes;
static bool has_reaper;

static Kept *unlink_kept(Kept *mapping) {
    g_queue_unlink(&kept, &mapping->link);
    kept_bytes -= mapping->bytes;
    return mapping;
}

/* Unmaps the oldest if it expires by @deadline_us. */
static bool release_oldest(int64_t deadline_us) {
    g_mutex_lock(&lock);
    Kept *oldest = g_queue_peek_tail(&kept);
    oldest = oldest != NULL && oldest->expires_us <= deadline_us ? unlink_kept(oldest) : NULL;
    g_mutex_unlock(&lock);
    if (oldest != NULL)
        munmap(oldest, oldest->bytes);
    return oldest != NULL;
}

void sk_pages_keep_at_most(size_t bytes) {
    while (kept_bytes > bytes && release_oldest(INT64_MAX))
        continue;
}

static void *reap(G_GNUC_UNUSED void *data) {
    for (bool needed = true; needed;) {
        g_usleep(G_USEC_PER_SEC);
        while (release_oldest(g_get_monotonic_time()))
            continue;
        g_mutex_lock(&lock);
        needed = has_reaper = kept.length > 0;
        g_mutex_unlock(&lock);
    }
    return NULL;
}

void sk_pages_give_back(void *start, size_t bytes) {
    Kept *mapping = start;
    *mapping = (Kept){{.data = mapping}, bytes, g_get_monotonic_time() + KEPT_FOR_US};
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    g_queue_push_head_link(&kept, &mapping->link);
    kept_bytes += bytes;
    GThread *reaper = has_reaper ? NULL : g_thread_try_new("skep-pages", reap, NULL, NULL);
    if (reaper != NULL) {
        has_reaper = true;
        g_thread_unref(reaper);
    }
}

static void *reuse(size_t bytes) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    size_t n_searched = 0;
    for (GList *link = kept.head; link != NULL && n_searched++ < MOST_MAPPINGS_SEARCHED; link = link->next)
        if (((Kept *)link->data)->bytes == bytes)
            return unlink_kept(link->data);
    return NULL;
}

static void *map_aligned(size_t bytes) {
    char *area = mmap(NULL, bytes + SK_HUGE_PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (area == MAP_FAILED)
        return NULL;
    size_t skipped = -(uintptr_t)area % SK_HUGE_PAGE_BYTES;
    if (skipped > 0)
        munmap(area, skipped);
    munmap(area + skipped + bytes, SK_HUGE_PAGE_BYTES - skipped);
    madvise(area + skipped, bytes, MADV_HUGEPAGE);
    return area + skipped;
}

void *sk_pages_take(size_t bytes, bool zeroed) {
    void *start = reuse(bytes);
    if (start != NULL)
        return zeroed ? memset(start, 0, bytes) : start;
    /* As much goes back as is newly taken, so keeping mappings does not raise the peak. */
    size_t now_kept = kept_bytes;
    sk_pages_keep_at_most(now_kept - MIN(now_kept, bytes));
    return map_aligned(bytes);
}
