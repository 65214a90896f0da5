#include "policy/audit/audit.h"

#include "os/log.h"
#include "os/options.h"
#include "os/process.h"
#include "policy/audit/ledger.h"
#include "policy/audit/recorder.h"

/* Covers all below, and the file. While it is held no object can be freed, the loader's records of
 * modules included. */
static struct lock lock;

/* Both read as zeros in a forked child, even one that was made without the fork handlers. It then
 * starts a file of its own. */
static struct recorder *recorder;
static struct state {
    bool is_open;
    struct ledger ledger;
} *state;

/* Where the kernel cannot wipe them, the process that they belong to; otherwise zero. The fork
 * handler then does the wiping. A child that was made without it may share them, as after vfork, so
 * it leaves them alone and is not recorded. */
static _Atomic long owner;

static bool lock_if_owner(void)
{
    if (LOAD(owner) && LOAD(owner) != process_id())
        return false;
    lock_acquire(&lock);
    return true;
}

static bool ensure_open(void)
{
    if (!state->is_open)
        recorder_open(recorder);
    state->is_open = true;
    return recorder->header != NULL;
}

static enum audit_end end_of(const struct site *site)
{
    if (site->callers > 0)
        return AUDIT_PLAIN;
    switch (LOAD(site->role)) {
    case ROLE_PLAIN:
        return AUDIT_PLAIN;
    case ROLE_AT_BOUND:
        return AUDIT_DEPTH_BOUND;
    case ROLE_NO_FRAME_RULE:
        return AUDIT_NO_UNWIND;
    default:
        return AUDIT_UNCLASSIFIED;
    }
}

/* Only a pool hands out an address again, from its buckets and ranges. */
static bool is_one_time(const void *pointer)
{
    struct object object;
    object_find(pointer, &object);
    enum kind kind = object.head ? descriptor_kind(object.head) : KIND_NONE;
    return kind != KIND_BUCKET && (kind != KIND_RANGE || !object.head->pool);
}

static void count_new(struct audit_site *site, const struct site *node, const void *object,
                      size_t size)
{
    /* A site that is later taken for a wrapper keeps the end that its objects had. */
    if (end_of(node) != AUDIT_UNCLASSIFIED)
        site->end = end_of(node);
    site->smallest = site->allocations ? min_size(site->smallest, size) : size;
    site->largest = max_size(site->largest, size);
    site->allocations++;
    site->one_time += is_one_time(object);
    site->bytes += size;
    unsigned index = size_class(size);
    site->size_classes[index / 64] |= (uint64_t)1 << index % 64;
}

static void set_size(struct ledger_entry *entry, size_t size)
{
    entry->site->live_bytes += size - entry->size;
    entry->site->peak_bytes = max_size(entry->site->peak_bytes, entry->site->live_bytes);
    entry->size = size;
}

/* The site of an object that realloc has moved; NULL if that was inherited or not counted. */
static struct audit_site *count_move(const struct object *moving)
{
    struct ledger_entry *old = ledger_find(&state->ledger, moving->start);
    if (!old)
        return NULL;
    old->site->resizes++;
    set_size(old, 0);
    return old->site;
}

static struct audit_tag *entry_for(const struct ledger_entry *entry, const struct tag *tag)
{
    return recorder_tag(recorder, entry->site_number, entry->size_class, tag);
}

/* An object has had time to be set up once its site allocates the next one. */
static void sample_in_use(const void *pointer, uint32_t site_number)
{
    struct ledger_entry *entry = pointer ? ledger_find(&state->ledger, pointer) : NULL;
    struct object object;
    if (!entry || entry->site_number != site_number || !entry->size_class ||
        object_find(pointer, &object) != OBJECT_LIVE || tags_may_be_protected(&object))
        return;
    struct tag tags[TAGS_MAX];
    size_t count = tags_read(&object, entry->size, tags);
    entry->tag_in_use = count ? tags[0].address : 0;
    for (size_t i = 0; i < count; i++) {
        struct audit_tag *seen = entry_for(entry, &tags[i]);
        if (seen)
            seen->in_use++;
    }
}

static void sample_at_free(const struct object *object, const struct ledger_entry *entry)
{
    struct tag tags[TAGS_MAX];
    size_t count = tags_read(object, entry->size, tags);
    for (size_t i = 0; i < count; i++) {
        struct audit_tag *seen = entry_for(entry, &tags[i]);
        if (seen) {
            seen->at_free++;
            seen->is_replacement |=
                i == 0 && entry->tag_in_use && entry->tag_in_use != tags[i].address;
        }
    }
}

/* Types can meet only in a pool, and the large objects of an open site are in their callers'. */
static void start_sampling(struct ledger_entry *entry, const struct site *site)
{
    if (!site_is_complete(site) || is_one_time(entry->object))
        return;
    const void **newest = &recorder->sites[site->number].newest;
    sample_in_use(*newest, site->number);
    *newest = entry->object;
    entry->size_class = size_class(entry->size);
}

static void record(const struct request *request, const void *object)
{
    size_t size = request->size - needs.spare_bytes;
    struct audit_site *site;
    if (request->moving)
        site = count_move(request->moving);
    else if ((site = recorder_site(recorder, request->site)))
        count_new(site, request->site, object, size);
    else
        recorder->header->unrecorded++;
    struct ledger_entry *entry = site ? ledger_add(&state->ledger, object, site) : NULL;
    if (!entry)
        return;
    set_size(entry, size);
    if (request->moving)
        return;
    entry->site_number = request->site->number;
    start_sampling(entry, request->site);
    if (rules_count())
        recorder_note_roles(recorder, request->site);
}

static void allocated(const struct request *request, void *object)
{
    if (!lock_if_owner())
        return;
    if (ensure_open())
        record(request, object);
    lock_release(&lock);
}

static void resized(const struct object *object, size_t size)
{
    if (!lock_if_owner())
        return;
    struct ledger_entry *entry = ledger_find(&state->ledger, object->start);
    if (entry) {
        entry->site->resizes++;
        set_size(entry, size);
    }
    lock_release(&lock);
}

static void freeing(const struct object *object, const struct frame *frame)
{
    (void)frame;
    if (!lock_if_owner())
        return;
    struct ledger_entry *entry = ledger_find(&state->ledger, object->start);
    if (entry) {
        if (entry->size_class)
            sample_at_free(object, entry);
        if (entry->site_number && rules_count())
            recorder_note_roles(recorder, site_numbered(entry->site_number));
        set_size(entry, 0);
        ledger_remove(&state->ledger, entry);
    }
    lock_release(&lock);
}

static void before_fork(void)
{
    lock_take(&lock);
}

static void wipe(void)
{
    ledger_clear(&state->ledger);
    state->is_open = false;
    recorder_clear(recorder);
    STORE(owner, process_id());
}

/* The child opens its file now, before it can give up the right to. */
static void after_fork(bool in_child)
{
    if (in_child && LOAD(owner))
        wipe();
    if (in_child)
        ensure_open();
    lock_give(&lock);
}

static void *map_own(size_t size)
{
    void *memory = vm_map_uninherited(size);
    if (memory)
        return memory;
    STORE(owner, process_id());
    return vm_map(size);
}

const struct policy_part *audit_policy_start(void)
{
    static const struct policy_part part = {
        .hooks = {.allocated = allocated,
                  .resized = resized,
                  .freeing = freeing,
                  .before_fork = before_fork,
                  .after_fork = after_fork},
        .needs = {.every_allocation = true, .every_free = true},
    };
    if (!options.audit_path[0])
        return NULL;
    state = map_own(sizeof *state);
    recorder = map_own(recorder_size());
    if (!state || !recorder) {
        log_message("audit_path: out of memory, so this process is not recorded");
        return NULL;
    }
    recorders_start();
    ensure_open();
    return &part;
}
