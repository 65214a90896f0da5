#include "policy/audit/recorder.h"

#include "os/log.h"
#include "os/module.h"
#include "os/options.h"
#include "os/process.h"
#include "os/symbol.h"

#include <string.h>
#include <sys/auxv.h>

/* Room for half a million sites. The file is sparse. */
#define CAPACITY (64 * MIB)
#define WORD_SIZE 160

/* The switches of the inner allocators in src/clingctl/check/findings.py. No other variable is
 * recorded, since it might be a secret. */
static struct {
    const char *name;
    char value[WORD_SIZE];
} switches[] = {{"PYTHONMALLOC", ""}, {"USE_ZEND_ALLOC", ""}, {"Malloc", ""}};

/* Static, because a new site may be met on a small stack. */
static char word_buffer[WORD_SIZE];
static char path_buffer[OPTION_PATH_MAX];

size_t recorder_size(void)
{
    return sizeof(struct recorder) + (SITES_BUILT_IN + options.site_limit) * sizeof(uint32_t);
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
static uint32_t module_position(struct recorder *recorder, const struct module *module)
{
    word_buffer[0] = '\0';
    symbol_add_build_id(&TEXT_IN(word_buffer), module);
    size_t size = draft_strings(recorder, AUDIT_MODULE, word_buffer, path_of(module));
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
}

/* Whether the path has a frame nearer to malloc, and not only a root. */
static bool has_inner_frame(const struct site *site)
{
    return site->parent && site->parent->call;
}

/* Adds a site whose inner frames have their records. Returns its position, or zero. */
static uint32_t add_site(struct recorder *recorder, const struct site *site)
{
    struct audit_site fixed = {
        .record = {AUDIT_SITE, sizeof fixed},
        .parent = has_inner_frame(site) ? recorder->sites[site->parent->number] : 0,
        .offset = site->call ? site->call->address : 0,
        .end = AUDIT_UNCLASSIFIED,
        .callers = site->callers,
        .guesses = site->guesses,
    };
    struct module module;
    if (site->call && !LOAD(site->call->unloaded) && module_find(fixed.offset, &module)) {
        if (!(fixed.module = module_position(recorder, &module)))
            return 0;
        fixed.offset -= module.map->l_addr;
    }
    struct audit_site *record = reserve(recorder, sizeof fixed);
    if (!record)
        return 0;
    *record = fixed;
    return commit(recorder, sizeof fixed);
}

struct audit_site *recorder_site(struct recorder *recorder, const struct site *site)
{
    while (!recorder->sites[site->number]) {
        const struct site *next = site;
        while (has_inner_frame(next) && !recorder->sites[next->parent->number])
            next = next->parent;
        if (!(recorder->sites[next->number] = add_site(recorder, next)))
            return NULL;
        recorder->site_count = max_size(recorder->site_count, (size_t)next->number + 1);
    }
    return (struct audit_site *)(recorder->file.start + recorder->sites[site->number]);
}
