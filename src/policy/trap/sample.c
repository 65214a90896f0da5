#include "policy/trap/sample.h"

#include "os/options.h"
#include "os/process.h"
#include "policy/trap/lane.h"

#define LARGEST (64 * KIB)

/* Each of a site's first objects is this many times as likely to be chosen as others. */
#define FIRST_OBJECTS 16
#define FIRST_OBJECT_BOOST 64

/* A site may hold this fraction of the pages that are left. */
#define SITE_SHARE 4

static _Atomic uint64_t random_state;

void sample_start(void)
{
    STORE(random_state, process_random());
}

static uint64_t random_below(uint64_t bound)
{
    uint64_t value = TALLY(random_state, GOLDEN_RATIO);
    value = (value ^ value >> 32) * 0xd6e8feb86659fd93;
    value = (value ^ value >> 32) * 0xd6e8feb86659fd93;
    return (value ^ value >> 32) % bound;
}

/* A sandbox may forbid getrandom by now. The pid alone would not do, since the first processes of
 * two namespaces have the same, so the parent moves on too. */
void sample_forked(bool in_child)
{
    if (!options.sample)
        return;
    uint64_t seed = random_below(UINT64_MAX);
    if (!in_child)
        return;
    STORE(random_state, seed ^ hash_word((uintptr_t)process_id()));
    for (uint32_t number = 0; number < heaps_count(); number++) {
        struct heap *heap = heap_numbered(number);
        heap->stop_at = heap_requests(heap) + random_below(options.sample);
        heap_restart_countdown(heap);
    }
}

static bool turn_has_come(struct heap *heap)
{
    uint64_t requests = heap_requests(heap);
    if (heap->stop_at == UINT64_MAX) /* a new heap */
        heap->stop_at = requests + random_below(options.sample);
    else if (requests < heap->stop_at)
        return false; /* The countdown also paces looks at the clock, so it runs on. */
    bool is_due = requests >= heap->stop_at;
    if (is_due)
        heap->stop_at = requests + 1 + random_below(2 * options.sample - 1);
    heap_restart_countdown(heap);
    return is_due;
}

/* First objects often live for ever, so they may fill only half of the pages. */
static bool is_lucky_newcomer(struct site *site)
{
    return LOAD(site->first_objects) < FIRST_OBJECTS &&
           TALLY(site->first_objects, 1) < FIRST_OBJECTS &&
           random_below(options.sample) < FIRST_OBJECT_BOOST &&
           lanes_private_pages() < SAMPLE_PAGES / 2;
}

bool sample_is_due(struct heap *heap, const struct request *request)
{
    bool is_due = (heap && turn_has_come(heap)) || is_lucky_newcomer(request->site);
    return is_due && request->size <= LARGEST && request->alignment <= SMALL_PAGE;
}

bool sample_has_room(const struct request *request)
{
    size_t left = SAMPLE_PAGES - min_size(lanes_private_pages(), SAMPLE_PAGES);
    return pages_for(usable_size_for(request->size)) <= left &&
           lane_private_pages(request->site->number) <= left / SITE_SHARE;
}
