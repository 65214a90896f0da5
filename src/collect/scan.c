#include "collect/scan.h"

#include "collect/mark.h"
#include "collect/reader.h"
#include "collect/threads.h"
#include "os/module.h"
#include "policy/policy.h"
#include "space/targets.h"

#include <sys/auxv.h>

/* Up to this size, copying an object is quicker than asking which of its pages are there. */
#define COPIED_WHOLE_MAX (16 * KIB)

/* The first thread's outermost frame is this close to the top of its stack. */
#define OUTERMOST_FRAME_MAX 64

struct interval {
    uintptr_t start, end;
};

/* The library's own pointers keep nothing. */
static struct interval own_memory[2];

static struct {
    enum cold_spans cold;
    uintptr_t stack_pointer; /* of the thread that wants the scan */
    bool stack_is_plain;
    const struct suspect *next_suspect; /* of the buckets */
} job;

bool scan_start(void)
{
    size_t size;
    char *start = space_spare_addresses(&size);
    vm_keep_metadata_in(start, size);
    own_memory[0] = (struct interval){(uintptr_t)start, (uintptr_t)start + size};

    struct module library;
    if (module_find((uintptr_t)&job, &library) && !module_contains(&library, getauxval(AT_ENTRY)))
        own_memory[1] = (struct interval){library.start, library.end};
    return reader_start() && threads_start() && suspects_start();
}

NOINLINE bool scan_stack_is_plain(void)
{
    if (!stack_is_first(frame_base(THIS_FRAME)))
        return false;
    struct cursor cursor = cursor_above(THIS_FRAME);
    struct frame_rule rule;
    for (struct call *call; !stack_is_first_top(cursor.at.sp, OUTERMOST_FRAME_MAX);)
        if (!(call = call_at(cursor.address)) || !call_frame_rule(call, &rule) ||
            !cursor_step(&cursor, rule) || cursor.is_doubtful)
            return false;
    return true;
}

static words_visitor *marker(bool is_live)
{
    return is_live ? mark_from_live : mark_from_stale;
}

/* Reads all of an interval but the library's own memory. */
static bool read_programs(struct interval part, bool is_shared, bool is_live)
{
    while (part.start < part.end) {
        struct interval next_own = {part.end, part.end};
        for (size_t i = 0; i < COUNT_OF(own_memory); i++)
            if (own_memory[i].end > part.start && own_memory[i].start < next_own.start)
                next_own = own_memory[i];
        if (part.start < next_own.start &&
            !reader_read(part.start, next_own.start, is_shared, marker(is_live)))
            return false;
        part.start = align_up(next_own.end, sizeof(uintptr_t));
    }
    return true;
}

static bool may_hold_pointers(const struct mapping *mapping)
{
    if (mapping->is_kernels || (mapping->is_shared && !mapping->is_anonymous) ||
        space_owns_mapping(mapping->start) ||
        (policies.outside && policies.outside->owns_mapping((const char *)mapping->start)))
        return false;
    /* What the program has written to may have been protected since. */
    return mapping->is_writable ||
           (reader_knows_pages() ? mapping->is_anonymous || !mapping->is_executable
                                 : mapping->is_anonymous && mapping->is_readable);
}

static bool scan_mapping(const struct mapping *mapping)
{
    if (!may_hold_pointers(mapping))
        return true;
    uintptr_t start = mapping->start;
    uintptr_t used = start;
    if (job.stack_pointer - start < mapping->end - start) {
        used = job.stack_pointer;
        start = job.stack_is_plain ? used : start;
    } else if (mapping->may_be_stack && mapping->is_writable) {
        used = threads_lowest_stack(start, mapping->end);
        used = used < mapping->end ? align_down(used, sizeof(uintptr_t)) : start;
    }
    return read_programs((struct interval){start, used}, mapping->is_shared, false) &&
           read_programs((struct interval){used, mapping->end}, mapping->is_shared, true);
}

/* The program may have protected an object of a page or more, or left most of it untouched. */
static bool scan_objects(const char *start, size_t size, size_t object_size, bool is_live)
{
    uintptr_t end = (uintptr_t)start + size;
    if (object_size >= SMALL_PAGE)
        return size <= COPIED_WHOLE_MAX
                   ? reader_read_all((uintptr_t)start, end, marker(is_live))
                   : reader_read((uintptr_t)start, end, false, marker(is_live));
    marker(is_live)(start, size);
    return true;
}

static bool scan_object(const char *start, size_t size, bool is_live)
{
    return scan_objects(start, size, size, is_live);
}

/* Scans the slots from `first` on that have their bit set. */
static bool scan_slots(const struct descriptor *bucket, size_t first, uint64_t slots, bool is_live)
{
    size_t size = bucket->slot_size;
    while (slots) {
        uint64_t rest = slots & (slots + (slots & -slots)); /* without the lowest run of bits */
        size_t slot = first + (size_t)__builtin_ctzl(slots);
        size_t count = (size_t)__builtin_popcountl(slots ^ rest);
        if (!scan_objects(bucket->start + slot * size, count * size, size, is_live))
            return false;
        slots = rest;
    }
    return true;
}

/* A freed slot can lead on to others. A suspect's are scrubbed if they are reached, and a slot that
 * has come back from being withheld had no pointer to it. The rest count as stale. */
static bool scan_bucket(const struct descriptor *bucket)
{
    bool is_suspect = job.next_suspect < ARRAY_END(struct suspect, suspects.buckets) &&
                      job.next_suspect->head == bucket;
    job.next_suspect += is_suspect;
    size_t bump = LOAD(bucket->bump);
    size_t issued = max_size(bump, LOAD(bucket->issued));
    for (size_t first = 0; first < issued; first += WORD_BITS) {
        size_t word = first / WORD_BITS;
        uint64_t freed =
            LOAD(bucket->free_slots[word]) | ~bitmap_first(bump - min_size(first, bump));
        if (state_pending(LOAD(bucket->state)))
            freed |= LOAD(descriptor_remote_slots(bucket)[word]);
        uint64_t withheld = bucket->withholds ? LOAD(descriptor_withheld_slots(bucket)[word]) : 0;
        uint64_t stale = bucket->withholds ? withheld : freed & bitmap_first(issued - first);
        if (!scan_slots(bucket, first, ~(freed | withheld), true) ||
            (!is_suspect && !scan_slots(bucket, first, stale, false)))
            return false;
    }
    return true;
}

static bool scan_range(const struct descriptor *range)
{
    const char *dirty_end = descriptor_start(range) + LOAD(range->dirty);
    size_t live = LOAD(range->used) ? LOAD(range->range.extent) : 0;
    const char *live_end = range->start + live;
    return reader_read((uintptr_t)range->start, (uintptr_t)live_end, false, mark_from_live) &&
           (live || dirty_end <= live_end ||
            reader_read((uintptr_t)live_end, (uintptr_t)dirty_end, false, mark_from_stale));
}

static bool scan_run(struct descriptor *head, void *context)
{
    enum kind kind = descriptor_kind(head);
    bool *is_complete = context;
    if (kind == KIND_BUCKET || kind == KIND_ONCE_BUCKET)
        *is_complete = scan_bucket(head);
    else if (kind == KIND_RANGE)
        *is_complete = scan_range(head);
    return *is_complete;
}

static const char *mark_all(void)
{
    suspects_gather(job.cold);
    job.next_suspect = ARRAY_FIRST(struct suspect, suspects.buckets);
    marks_begin();
    reader_open();
    bool is_complete =
        threads_visit_registers(mark_from_live) && reader_list_mappings(scan_mapping);
    if (is_complete)
        space_walk(scan_run, &is_complete);
    is_complete = is_complete && (!policies.outside || policies.outside->walk(scan_object));
    reader_close();
    if (is_complete)
        marks_finish();
    return is_complete ? NULL : "some of the program's memory cannot be read";
}

static NOINLINE const char *scan_above_here(void)
{
    job.stack_pointer = frame_base(THIS_FRAME);
    const char *failure = threads_stop_for(mark_all);
    KEEP_FRAME();
    return failure;
}

NOINLINE const char *scan(enum cold_spans cold, bool stack_is_plain)
{
    __builtin_unwind_init(); /* puts the callers' registers on the stack */
    job.cold = cold;
    job.stack_is_plain = stack_is_plain;
    const char *failure = scan_above_here();
    targets_clear();
    return failure;
}
