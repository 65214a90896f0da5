#include "policy/audit/recorder.h"

#include "os/identity.h"
#include "os/log.h"
#include "os/module.h"
#include "os/options.h"
#include "os/process.h"
#include "site/ruling.h"

#include <string.h>
#include <sys/auxv.h>

/* Room for half a million sites. The file is sparse. */
#define CAPACITY (64 * MIB)
#define WORD_SIZE 160

/* The switches of the inner allocators in src/clingctl/check/software.py. No other variable is
 * recorded, since it might be a secret. */
static struct {
    const char *name;
    char value[WORD_SIZE];
} switches[] = {{"PYTHONMALLOC", ""}, {"USE_ZEND_ALLOC", ""}, {"Malloc", ""}};

/* Static, because a new site may be met on a small stack. */
static char word_buffer[WORD_SIZE];
SPARSE static char path_buffer[OPTION_PATH_MAX];

size_t recorder_size(void)
{
    return sizeof(struct recorder) +
           (SITES_BUILT_IN + options.site_limit) * sizeof(struct recorded_site);
}

void recorders_start(void)
{
    for (size_t i = 0; i < COUNT_OF(switches); i++) {
        const char *value = process_environment(switches[i].name);
        text_add(&TEXT_IN(switches[i].value), value ? value : "");
    }
}

/* Room for a record, which a reader sees only after commit; NULL if there is none. */
static void *reserve(struct recorder *recorder, size_t size)
{
    bool fits = shared_file_back(&recorder->file, recorder->used + size);
    return fits ? recorder->file.start + recorder->used : NULL;
}

static uint32_t commit(struct recorder *recorder, size_t size)
{
    uint32_t position = (uint32_t)recorder->used;
    recorder->used += size;
    PUBLISH(recorder->header->used, recorder->used);
    return position;
}

/* Writes a record of two strings without committing it. Returns its size, or zero. */
static size_t draft_strings(struct recorder *recorder, enum audit_kind kind, const char *first,
                            const char *second)
{
    size_t first_size = strlen(first) + 1, second_size = strlen(second) + 1;
    size_t size = align_up(sizeof(struct audit_record) + first_size + second_size, 8);
    struct audit_record *record = reserve(recorder, size);
    if (!record)
        return 0;
    memset(record, 0, size);
    *record = (struct audit_record){kind, (uint32_t)size};
    memcpy(record + 1, first, first_size);
    memcpy((char *)(record + 1) + first_size, second, second_size);
    return size;
}

static void add_strings(struct recorder *recorder, enum audit_kind kind, const char *first,
                        const char *second)
{
    commit(recorder, draft_strings(recorder, kind, first, second));
}

static const char *path_of(const struct module *module)
{
    text_add(&TEXT_IN(path_buffer), module_name(module));
    log_anchor_path(path_buffer);
    return path_buffer;
}

/* Modules are told apart by name and build id, since an address may pass from one to another. */
static uint32_t module_position(struct recorder *recorder, const struct module *module,
                                const char *build_id)
{
    size_t size = draft_strings(recorder, AUDIT_MODULE, build_id, path_of(module));
    if (!size)
        return 0;
    const char *start = recorder->file.start;
    for (size_t i = 0; i < recorder->module_count; i++)
        if (memcmp(start + recorder->modules[i], start + recorder->used, size) == 0)
            return recorder->modules[i];
    if (recorder->module_count < RECORDER_MODULES)
        recorder->modules[recorder->module_count++] = (uint32_t)recorder->used;
    return commit(recorder, size);
}

void recorder_clear(struct recorder *recorder)
{
    memset(recorder, 0, sizeof *recorder + recorder->site_count * sizeof *recorder->sites);
}

void recorder_open(struct recorder *recorder)
{
    recorder->file = shared_file_create(options.audit_path, CAPACITY);
    struct audit_header *header = recorder->header = reserve(recorder, sizeof *header);
    if (!header) {
        log_message("audit_path: this process is not recorded");
        return;
    }
    header->version = AUDIT_VERSION;
    header->pid = (uint32_t)process_id();
    commit(recorder, sizeof *header);
    atomic_thread_fence(memory_order_release); /* a file that has the magic can be read */
    memcpy(header->magic, AUDIT_MAGIC, sizeof header->magic);

    struct module program;
    if (module_find(getauxval(AT_ENTRY), &program))
        add_strings(recorder, AUDIT_PROGRAM, "", path_of(&program));
    options_add_policy(&TEXT_IN(word_buffer), sites_default_policy());
    add_strings(recorder, AUDIT_SETTING, "policy", word_buffer);
    add_strings(recorder, AUDIT_SETTING, "pools", options.pools ? "1" : "0");
    for (size_t i = 0; i < COUNT_OF(switches); i++)
        add_strings(recorder, AUDIT_SETTING, switches[i].name, switches[i].value);
    for (size_t i = 0; i < rules_count(); i++)
        add_strings(recorder, AUDIT_RULE, "", rule_numbered(i)->text);
}

/* Whether the path has a frame nearer to malloc, and not only a root. */
static bool has_inner_frame(const struct site *site)
{
    return site->parent && site->parent->call;
}

static void add_site_rules(struct recorder *recorder, uint32_t position, const struct rule_set *set)
{
    struct audit_site_rules *record = reserve(recorder, sizeof *record + sizeof *set);
    if (!record)
        return;
    record->record = (struct audit_record){AUDIT_SITE_RULES, sizeof *record + sizeof *set};
    record->site = position;
    memcpy(record->rules, set, sizeof *set);
    commit(recorder, sizeof *record + sizeof *set);
}

/* Adds a site whose inner frames have their records. Returns its position, or zero. */
static uint32_t add_site(struct recorder *recorder, const struct site *site)
{
    struct audit_site fixed = {
        .record = {AUDIT_SITE, sizeof fixed},
        .parent = has_inner_frame(site) ? recorder->sites[site->parent->number].position : 0,
        .offset = site->call ? site->call->address : 0,
        .end = AUDIT_UNCLASSIFIED,
        .callers = site->callers,
        .guesses = (uint16_t)site_guesses(site),
    };
    struct module module;
    if (site->call && !LOAD(site->call->unloaded) && module_find(fixed.offset, &module)) {
        word_buffer[0] = '\0';
        module_add_build_id(&TEXT_IN(word_buffer), &module);
        if (!(fixed.module = module_position(recorder, &module, word_buffer)))
            return 0;
        fixed.offset -= module.map->l_addr;
    }
    struct audit_site *record = reserve(recorder, sizeof fixed);
    if (!record)
        return 0;
    *record = fixed;
    uint32_t position = commit(recorder, sizeof fixed);
    if (site_rules(site))
        add_site_rules(recorder, position, site_rules(site));
    return position;
}

static struct audit_site *record_of(const struct recorder *recorder, const struct site *site)
{
    return (struct audit_site *)(recorder->file.start + recorder->sites[site->number].position);
}

struct audit_site *recorder_site(struct recorder *recorder, const struct site *site)
{
    while (!recorder->sites[site->number].position) {
        const struct site *next = site;
        while (has_inner_frame(next) && !recorder->sites[next->parent->number].position)
            next = next->parent;
        if (!(recorder->sites[next->number].position = add_site(recorder, next)))
            return NULL;
        recorder->site_count = max_size(recorder->site_count, (size_t)next->number + 1);
    }
    return record_of(recorder, site);
}

void recorder_note_roles(struct recorder *recorder, const struct site *site)
{
    for (; site; site = has_inner_frame(site) ? site->parent : NULL)
        record_of(recorder, site)->is_complete = site_is_complete(site);
}

/* Tags leave half of the file to the sites, without which nothing can be counted. */
static uint32_t add_tags(struct recorder *recorder, uint32_t site_position)
{
    struct audit_tags *tags =
        recorder->used < recorder->file.capacity / 2 ? reserve(recorder, sizeof *tags) : NULL;
    if (!tags)
        return 0;
    memset(tags, 0, sizeof *tags);
    tags->record = (struct audit_record){AUDIT_TAGS, sizeof *tags};
    tags->site = site_position;
    return commit(recorder, sizeof *tags);
}

static bool fill_tag(struct recorder *recorder, struct audit_tag *entry, unsigned size_class,
                     const struct tag *tag)
{
    _Static_assert(TAG_NAME_MAX <= AUDIT_NAME_SIZE, "a name fits");
    struct module module;
    uintptr_t place = tag->name ? (uintptr_t)tag->name : tag->address;
    if (module_find(place, &module) && (entry->module = module_position(recorder, &module, "")))
        entry->offset = place - module.map->l_addr;
    else if (tag->name)
        memcpy(entry->name, tag->name, tag->name_size);
    else
        return false;
    entry->is_on_heap = tag->name != NULL;
    entry->size_class = (uint8_t)size_class;
    entry->word = (uint8_t)tag->word;
    PUBLISH(entry->address, tag->address);
    return true;
}

struct audit_tag *recorder_tag(struct recorder *recorder, uint32_t site_number, unsigned size_class,
                               const struct tag *tag)
{
    struct recorded_site *site = &recorder->sites[site_number];
    uint32_t *position = &site->tags[tag->word > 0];
    if (!*position && !(*position = add_tags(recorder, site->position)))
        return NULL;
    struct audit_tags *record = (struct audit_tags *)(recorder->file.start + *position);
    for (struct audit_tag *entry = record->tags; entry < record->tags + AUDIT_TAGS_MAX; entry++) {
        if (!LOAD(entry->address))
            return fill_tag(recorder, entry, size_class, tag) ? entry : NULL;
        if (LOAD(entry->address) == tag->address && entry->size_class == size_class &&
            entry->word == tag->word)
            return entry;
    }
    return NULL;
}
