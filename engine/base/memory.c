#include "engine/base/memory.h"

#include "engine/base/pages.h"
#include "engine/base/slabs.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#define ALIGNMENT 64
#define PAGE_BYTES ((size_t)64 << 10) /* the largest page size in common use */
#define MOST_IDLE_HEAP_BYTES ((size_t)32 << 20)

/* Larger blocks are mapped, so that freeing one shrinks the process and filling one takes few page faults. */
#ifdef __SANITIZE_ADDRESS__
#define SMALLEST_MAPPED_BYTES SIZE_MAX
#define SMALLEST_ROOMY_LIMIT SIZE_MAX
#else
#define SMALLEST_MAPPED_BYTES SK_HUGE_PAGE_BYTES
#define SMALLEST_ROOMY_LIMIT ((size_t)512 << 20)
#endif
/* Under a roomy limit smaller blocks get huge pages too, from slabs. Those may take this part of the limit. */
#define SLABS_DIVISOR 8

/* Spilling starts with the largest holders at the first mark, and has reached all but the smallest at the second. */
#define SPILL_START_SHARE 0.60
#define SPILL_ALL_SHARE 0.85
#define LARGE_HOLDER_SHARE 0.125
#define SMALL_HOLDER_SHARE 0.004

struct SkAccount {
    SkAccount *parent, *budget;
    const char *name;
    size_t limit;      /* below the budget, a ceiling */
    size_t unreserved; /* these three are the budget's */
    SkArbitrate arbitrate;
    void *arbiter;
    const atomic_int *cancel_reason;
    atomic_size_t held, peak, spilled;
    bool force_spill;
    atomic_int_fast64_t first_fault, last_fault, n_fault_points;
};

/* Lies just before its block. */
typedef struct {
    SkAccount *account;
    void *start;
    size_t total;
    bool is_in_slab;
} Header;

SkAccount *sk_budget_new(size_t limit) {
    /* Operators free and take blocks in waves, and by default each wave would fault its pages in anew. */
    mallopt(M_MMAP_THRESHOLD, (int)SK_HUGE_PAGE_BYTES);
    mallopt(M_TRIM_THRESHOLD, (int)MIN(limit / 32, MOST_IDLE_HEAP_BYTES));
    static const atomic_int never;
    SkAccount *budget = g_new0(SkAccount, 1);
    budget->budget = budget;
    budget->name = "the server";
    budget->limit = budget->unreserved = limit;
    budget->cancel_reason = &never;
    return budget;
}

SkAccount *sk_account_new(SkAccount *parent, const char *name) {
    SkAccount *account = g_new0(SkAccount, 1);
    account->parent = parent;
    account->budget = parent->budget;
    account->name = name;
    account->limit = SIZE_MAX;
    account->cancel_reason = parent->cancel_reason;
    return account;
}

void sk_account_free(SkAccount *account) {
    if (account == NULL)
        return;
    if (account->held != 0) {
        g_critical("%s ended with %zu bytes still held", account->name, (size_t)account->held);
        sk_account_refund(account, account->held);
    }
    g_free(account);
}

SkAccount *sk_account_top(SkAccount *account) {
    while (account->parent != NULL && account->parent != account->budget)
        account = account->parent;
    return account;
}

void sk_budget_set_reserve(SkAccount *budget, size_t bytes, SkArbitrate arbitrate, void *data) {
    budget->unreserved = budget->limit - bytes;
    budget->arbitrate = arbitrate;
    budget->arbiter = data;
}

void sk_account_set_ceiling(SkAccount *account, size_t bytes) { account->limit = bytes; }

void sk_account_watch_cancel(SkAccount *account, const atomic_int *reason) { account->cancel_reason = reason; }

const atomic_int *sk_account_cancel_reason(const SkAccount *account) { return account->cancel_reason; }

static bool fail_cancelled(const SkAccount *account, SkErrorCode reason, GError **error) {
    if (reason != SK_ERROR_OUT_OF_MEMORY)
        return sk_fail(error, reason, reason == SK_ERROR_TIMEOUT ? "Query timed out" : "Query was cancelled");
    g_autofree char *limit = g_format_size_full(account->budget->limit, G_FORMAT_SIZE_IEC_UNITS);
    return sk_fail(error, reason,
                   "Out of memory: the statement was stopped because it held memory that could not be moved to disk, "
                   "and others needed room within the memory limit of %s (--memory-limit)",
                   limit);
}

bool sk_account_keep_going(const SkAccount *account, GError **error) {
    int reason = atomic_load_explicit(account->cancel_reason, memory_order_relaxed);
    return reason == 0 || fail_cancelled(account, (SkErrorCode)reason, error);
}

static bool fail_out_of_memory(const SkAccount *account, size_t bytes, GError **error) {
    g_autofree char *wanted = g_format_size_full(bytes, G_FORMAT_SIZE_IEC_UNITS);
    g_autofree char *held = g_format_size_full(account->budget->held, G_FORMAT_SIZE_IEC_UNITS);
    g_autofree char *limit = g_format_size_full(account->budget->limit, G_FORMAT_SIZE_IEC_UNITS);
    return sk_fail(error, SK_ERROR_OUT_OF_MEMORY,
                   "Out of memory: %s needs %s more, and running statements hold %s of the memory limit of %s "
                   "(--memory-limit)",
                   account->name, wanted, held, limit);
}

bool sk_account_pass_fault_point(SkAccount *account, SkErrorCode code, GError **error) {
    for (; account != NULL; account = account->parent) {
        if (account->first_fault == 0)
            continue;
        int64_t number = ++account->n_fault_points;
        if (number >= account->first_fault && number <= account->last_fault)
            return sk_fail(error, code, "Fault injected by skep.test.fail.at");
    }
    return true;
}

static void raise_peak(SkAccount *account, size_t held) {
    size_t peak = account->peak;
    while (held > peak && !atomic_compare_exchange_weak(&account->peak, &peak, held))
        continue;
}

static inline bool take_within(SkAccount *budget, size_t bytes, size_t bound) {
    size_t held = budget->held;
    do {
        if (held > bound || bytes > bound - held)
            return false;
    } while (!atomic_compare_exchange_weak(&budget->held, &held, held + bytes));
    raise_peak(budget, held + bytes);
    sk_pages_keep_at_most(budget->limit - held - bytes);
    return true;
}

bool sk_budget_take(SkAccount *budget, size_t bytes, size_t spared) {
    return take_within(budget, bytes, budget->limit - spared);
}

bool sk_account_charge(SkAccount *account, size_t bytes, GError **error) {
    if (!sk_account_keep_going(account, error) || !sk_account_pass_fault_point(account, SK_ERROR_OUT_OF_MEMORY, error))
        return false;
    if (account->held + bytes > account->limit)
        return fail_out_of_memory(account, bytes, error);
    SkAccount *budget = account->budget;
    if (G_UNLIKELY(!take_within(budget, bytes, budget->unreserved)) &&
        (budget->arbitrate == NULL || bytes > budget->limit || !budget->arbitrate(budget->arbiter, account, bytes)))
        return sk_account_keep_going(account, error) && fail_out_of_memory(account, bytes, error);
    for (; account != budget; account = account->parent)
        raise_peak(account, atomic_fetch_add(&account->held, bytes) + bytes);
    return true;
}

void sk_account_refund(SkAccount *account, size_t bytes) {
    for (; account != NULL; account = account->parent)
        atomic_fetch_sub(&account->held, bytes);
}

static size_t round_up(size_t size, size_t unit) { return (size + unit - 1) / unit * unit; }

/* Past its last whole huge page a mapping has small ones. While memory is plentiful, many of those are not worth it. */
static size_t mapped_size(const SkAccount *budget, size_t bytes) {
    bool is_plentiful = budget->limit >= SMALLEST_ROOMY_LIMIT && budget->held < budget->limit / 4;
    return round_up(bytes, is_plentiful && bytes % SK_HUGE_PAGE_BYTES > SK_HUGE_PAGE_BYTES / 4 ? SK_HUGE_PAGE_BYTES
                                                                                               : PAGE_BYTES);
}

static void *allocate(SkAccount *account, size_t count, size_t size, bool zeroed, GError **error) {
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2) {
        fail_out_of_memory(account, SIZE_MAX, error);
        return NULL;
    }
    size_t total = bytes + SK_BLOCK_OVERHEAD;
    bool mapped = total >= SMALLEST_MAPPED_BYTES;
    if (mapped)
        total = mapped_size(account->budget, total);
    if (!sk_account_charge(account, total, error))
        return NULL;
    size_t limit = account->budget->limit;
    char *in_slab = limit >= SMALLEST_ROOMY_LIMIT ? sk_slabs_take(total, limit / SLABS_DIVISOR) : NULL;
    char *start = mapped ? sk_pages_take(total, zeroed) : in_slab ?: malloc(total);
    if (start == NULL) {
        sk_account_refund(account, total);
        sk_fail(error, SK_ERROR_OUT_OF_MEMORY, "Out of memory: the system refused %zu bytes for %s", total,
                account->name);
        return NULL;
    }
    char *block = start + (round_up((uintptr_t)start + sizeof(Header), ALIGNMENT) - (uintptr_t)start);
    ((Header *)block)[-1] = (Header){account, start, total, in_slab != NULL};
    if (zeroed && !mapped)
        memset(block, 0, bytes);
    return block;
}

void *sk_alloc(SkAccount *account, size_t count, size_t size, GError **error) {
    return allocate(account, count, size, false, error);
}

void *sk_alloc0(SkAccount *account, size_t count, size_t size, GError **error) {
    return allocate(account, count, size, true, error);
}

void sk_free(void *block) {
    if (block == NULL)
        return;
    Header header = ((Header *)block)[-1];
    if (header.total >= SMALLEST_MAPPED_BYTES)
        sk_pages_give_back(header.start, header.total);
    else if (header.is_in_slab)
        sk_slabs_give_back(header.start, header.total);
    else
        free(header.start);
    sk_account_refund(header.account, header.total);
}

bool sk_grow(SkAccount *account, void *block_pointer, size_t *capacity, size_t count, size_t size, GError **error) {
    void **block = block_pointer;
    if (*block != NULL && count <= *capacity)
        return true;
    size_t old_capacity = *block != NULL ? *capacity : 0;
    size_t new_capacity = MAX(MAX(count, old_capacity * 2), 8);
    void *grown = sk_alloc(account, new_capacity, size, error);
    if (grown == NULL)
        return false;
    if (*block != NULL)
        memcpy(grown, *block, old_capacity * size);
    sk_free(*block);
    *block = grown;
    *capacity = new_capacity;
    return true;
}

static bool spill_is_forced(const SkAccount *account) {
    while (account != NULL && !account->force_spill)
        account = account->parent;
    return account != NULL;
}

bool sk_account_should_spill(SkAccount *account) {
    if (spill_is_forced(account))
        return true;
    double limit = (double)account->budget->limit;
    double used = (double)account->budget->held / limit;
    if (used < SPILL_START_SHARE)
        return false;
    double room_left = MAX(SPILL_ALL_SHARE - used, 0) / (SPILL_ALL_SHARE - SPILL_START_SHARE);
    return (double)account->held / limit >= MAX(LARGE_HOLDER_SHARE * room_left, SMALL_HOLDER_SHARE);
}

size_t sk_account_headroom(const SkAccount *account) {
    size_t mark = (size_t)((double)account->budget->limit * SPILL_START_SHARE);
    size_t held = account->budget->held;
    return held >= mark || spill_is_forced(account) ? 0 : mark - held;
}

size_t sk_account_unused(const SkAccount *account) { return account->budget->limit - account->budget->held; }

bool sk_account_can_afford(const SkAccount *account, size_t bytes) {
    return (double)account->budget->held + (double)bytes <= (double)account->budget->limit * SPILL_ALL_SHARE;
}

SkUsage sk_account_usage(const SkAccount *account) {
    return (SkUsage){account->held, account->peak, account->spilled, account->budget->limit};
}

void sk_account_count_spill(SkAccount *account, size_t bytes) {
    for (; account != NULL; account = account->parent)
        atomic_fetch_add(&account->spilled, bytes);
}

void sk_account_force_spill(SkAccount *account) { account->force_spill = true; }

void sk_account_plan_faults(SkAccount *account, int64_t first, int64_t last) {
    account->n_fault_points = 0;
    account->last_fault = last;
    account->first_fault = first;
}

int64_t sk_account_fault_points_passed(const SkAccount *account) { return account->n_fault_points; }

bool sk_budget_has_faults(const SkAccount *account) { return account->budget->first_fault != 0; }

bool sk_buffer_append(SkBuffer *buffer, const void *bytes, size_t length, GError **error) {
    if (!sk_buffer_reserve(buffer, length, error))
        return false;
    if (length > 0)
        memcpy(buffer->data + buffer->length, bytes, length);
    buffer->length += length;
    return true;
}

void sk_buffer_clear(SkBuffer *buffer) {
    sk_free(buffer->data);
    *buffer = (SkBuffer){.account = buffer->account};
}
