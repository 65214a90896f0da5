#include "rule/match.h"

#include "arch/arch.h"
#include "os/elf.h"
#include "os/log.h"

#include <string.h>

#define MESSAGE_SIZE 512
#define NAME_SHOWN 200

/* A byte of code. */
struct place {
    struct module module;
    const char *path, *name; /* of the module */
    struct bytes build_id;
    uintptr_t offset;
    bool is_entry; /* of a function that is being called */
};

static bool names_module(const char *target, const struct place *place)
{
    size_t length = strlen(target);
    return strcmp(target, place->path) == 0 ||
           (strncmp(target, place->name, length) == 0 &&
            (!place->name[length] || (place->name[length] == '.' && strstr(target, ".so"))));
}

static bool code_holds(const struct code *code, const struct place *place)
{
    for (const struct code_range *range = code->ranges; range < code->ranges + code->count; range++)
        if (place->is_entry ? range->start == range->end && place->offset == range->start
                            : place->offset - range->start < range->end - range->start)
            return true;
    return false;
}

static void tell_of_stale(struct rule *rule, const struct place *place)
{
    if (atomic_exchange(&rule->is_stale, true))
        return;
    char buffer[MESSAGE_SIZE];
    struct text line = TEXT_IN(buffer);
    text_add(&line, "cling: the rule ");
    text_add_printable(&line, rule->text, strnlen(rule->text, NAME_SHOWN));
    text_add(&line, " is for another build of ");
    text_add_printable(&line, place->name, strnlen(place->name, NAME_SHOWN));
    text_add(&line, ", and does not apply to this one");
    log_line(&line);
}

static bool rule_matches(struct rule *rule, const struct place *place)
{
    if (names_module(rule->target, place))
        return true;
    const elf_symbol *symbol = elf_definition(&place->module, rule->target);
    if (symbol && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC &&
        place->offset - symbol->st_value < max_size(symbol->st_size, 1))
        return true;

    bool has_build = symbol != NULL;
    bool has_name = false;
    for (const struct code *code = rule->code; code; code = code->next) {
        bool is_build =
            code->build_id.size == place->build_id.size &&
            memcmp(code->build_id.start, place->build_id.start, code->build_id.size) == 0;
        if (is_build && code_holds(code, place))
            return true;
        has_build |= is_build;
        has_name |= *code->module && names_module(code->module, place);
    }
    if (has_name && !has_build)
        tell_of_stale(rule, place);
    return false;
}

static bool add_matches(uintptr_t address, bool is_entry, struct rule_set *set)
{
    struct place place = {.is_entry = is_entry};
    if (!module_find(address, &place.module))
        return false;
    place.path = module_name(&place.module);
    place.name = strrchr(place.path, '/') ? strrchr(place.path, '/') + 1 : place.path;
    place.build_id = module_build_id(&place.module);
    place.offset = address - place.module.map->l_addr;

    bool any = false;
    for (size_t i = 0; i < rules.count; i++) {
        if (rule_matches(&rules.all[i], &place)) {
            set->bits[i / WORD_BITS] |= bitmap_mask(i);
            any = true;
        }
    }
    return any;
}

static bool is_readable(uintptr_t address, size_t size, const void *context)
{
    const struct module *module = context;
    size_t count;
    const ElfW(Phdr) *segments = elf_segments(module, &count);
    ElfW(Phdr) bytes = {.p_vaddr = address - module->map->l_addr, .p_filesz = size};
    return bytes.p_vaddr + size > size && elf_is_loaded(segments, count, &bytes);
}

bool rules_match(uintptr_t return_address, struct rule_set *set)
{
    struct module module;
    if (!module_find(return_address - 1, &module))
        return false;
    bool any = add_matches(return_address - 1, false, set);
    uintptr_t callee = machine_callee(return_address, is_readable, &module);
    any |= add_matches(callee, true, set);
    return add_matches(machine_jump_target(callee, is_readable, &module), true, set) || any;
}
