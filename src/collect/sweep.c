#include "collect/sweep.h"

#include "pool/budget.h"
#include "pool/runs.h"
#include "pool/withhold.h"
#include "space/recycle.h"
#include "thread/release.h"

/* The first unit from `unit` on whose `unreached` bit is as wanted, or the count of units. */
static size_t next_unit(const struct suspect *span, size_t unit, bool is_unreached)
{
    size_t units = suspect_units(span);
    for (; unit < units; unit = align_down(unit, WORD_BITS) + WORD_BITS) {
        uint64_t unreached = suspect_marks(span, unit)->unreached;
        uint64_t wanted = (is_unreached ? unreached : ~unreached) >> unit % WORD_BITS;
        if (wanted)
            return min_size(unit + (size_t)__builtin_ctzl(wanted), units);
    }
    return units;
}

/* A dangling pointer may have been written through, which gave its run pages again. */
static void scrub_runs(const struct suspect *span, size_t first, size_t end)
{
    for (size_t run = first; run < end; run++) {
        size_t from = run;
        while (run < end && !(suspect_marks(span, run)->uncounted & bitmap_mask(run)))
            run++;
        vm_purge(span->start + from * span->unit, (run - from) * span->unit);
    }
}

static size_t sweep_span(const struct suspect *suspect, bool vacates)
{
    struct descriptor *span = suspect->head;
    struct pool *pool = span->pool;
    bool is_cold = descriptor_kind(span) == KIND_COLD;
    enum account account = !is_cold          ? (enum account)span->span.account
                           : pool->withholds ? ACCOUNT_SMALL
                                             : ACCOUNT_NONE;
    size_t run_blocks = suspect->unit / BLOCK_SIZE;
    size_t reclaimed = 0;
    for (size_t end = 0; end < suspect_units(suspect);) {
        size_t first = next_unit(suspect, end, true);
        scrub_runs(suspect, end, first);
        end = next_unit(suspect, first, false);
        size_t blocks = (end - first) * run_blocks;
        struct descriptor *head = suspect->head + first * run_blocks;
        if (blocks == 0)
            break;
        space_reclaim(span, head, blocks, is_cold ? &pool->cold : NULL);
        span = head + blocks;
        reclaimed += blocks * BLOCK_SIZE;
        if (pool && !vacates) {
            pool_take_cold(pool, head);
            continue;
        }
        if (pool)
            pool_give_up_runs(pool, blocks);
        if (account != ACCOUNT_NONE)
            budget_refund(account == ACCOUNT_LARGE, blocks * BLOCK_SIZE);
        space_mark_vacant(head);
    }
    return reclaimed;
}

/* This frees the slots as another thread would. */
static size_t sweep_bucket(const struct suspect *suspect)
{
    struct descriptor *bucket = suspect->head;
    if (descriptor_kind(bucket) != KIND_BUCKET)
        return 0;
    int32_t count = 0;
    for (size_t slot = 0; slot < bucket->slots; slot += WORD_BITS) {
        uint64_t slots = suspect_marks(suspect, slot)->unreached;
        if (!slots)
            continue;
        /* In this order, for a slot that is handed out and freed at once to be withheld anew. */
        count += __builtin_popcountl(slots);
        atomic_fetch_sub(&bucket->withheld, (uint16_t)__builtin_popcountl(slots));
        atomic_fetch_and(&descriptor_withheld_slots(bucket)[slot / WORD_BITS], ~slots);
        atomic_fetch_or(&descriptor_remote_slots(bucket)[slot / WORD_BITS], slots);
    }
    if (count)
        bucket_count_remote(bucket, count);
    return (size_t)count * suspect->unit;
}

size_t sweep(bool vacates)
{
    /* Spans come first, since a bucket that empties can join one. */
    size_t runs = 0;
    FOR_EACH (struct suspect, span, suspects.spans)
        runs += sweep_span(span, vacates);
    size_t slots = 0;
    FOR_EACH (struct suspect, bucket, suspects.buckets)
        slots += sweep_bucket(bucket);
    TALLY(withheld_bytes, -(ptrdiff_t)slots);
    return runs + slots;
}
