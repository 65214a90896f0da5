#include "os/module.h"

#include "os/system.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <gnu/libc-version.h>
#include <string.h>
#include <sys/auxv.h>

#define NAME_SIZE 1024

static struct module loader, libc;

bool module_find(uintptr_t address, struct module *module)
{
    struct dl_find_object found;
    if (_dl_find_object((void *)address, &found) != 0)
        return false;
    *module = (struct module){
        .map = found.dlfo_link_map,
        .start = (uintptr_t)found.dlfo_map_start,
        .end = (uintptr_t)found.dlfo_map_end,
        .unwind_table = found.dlfo_eh_frame,
    };
    return true;
}

bool module_find_libc(struct module *module)
{
    return module_find((uintptr_t)gnu_get_libc_version(), module);
}

/* The loader has no name for the program, and the name given to exec may be a script's. */
static const char *program_name(void)
{
    SPARSE static char name[NAME_SIZE];
    static _Atomic bool has_asked;
    if (!ACQUIRE(has_asked)) {
        SYSTEM_CALL(readlinkat, AT_FDCWD, (long)"/proc/self/exe", (long)name, NAME_SIZE - 1);
        PUBLISH(has_asked, true);
    }
    /* Without AT_BASE the loader was run as a program, and /proc names that. */
    if (name[0] && getauxval(AT_BASE))
        return name;
    const char *given = (const char *)getauxval(AT_EXECFN);
    return given ? given : "program";
}

void modules_note_program_name(void)
{
    program_name();
}

const char *module_name(const struct module *module)
{
    return module->map->l_name[0] ? module->map->l_name : program_name();
}

void modules_start(void)
{
    uintptr_t base = getauxval(AT_BASE);
    module_find(base ? base : _r_debug.r_ldbase, &loader);
    module_find_libc(&libc);
}

bool module_is_loader(uintptr_t address)
{
    return module_contains(&loader, address);
}

bool module_is_libc(uintptr_t address)
{
    return module_contains(&libc, address);
}

void module_add_location(struct text *text, uintptr_t address)
{
    struct module module;
    if (module_find(address, &module)) {
        const char *name = module_name(&module);
        text_add_printable(text, name, strlen(name));
        text_add(text, "+");
        address -= module.map->l_addr;
    }
    text_add_hex(text, address);
}
