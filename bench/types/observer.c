/* Watches `free` and `operator delete` by rewriting the offset tables of the modules that the
 * program starts with. It exports nothing and never comes between a program and `malloc`: an
 * allocator that finds `free` replaced takes other paths, and so sees other sites. */
#include "observer.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pid_t first_process;

/* The object in hand. One of these functions may call another, and it must count only once. */
static _Thread_local __attribute__((tls_model("initial-exec"))) void *volatile being_freed;

static size_t peek(uintptr_t address, void *buffer, size_t size)
{
    struct iovec here = {buffer, size}, there = {(void *)address, size};
    ssize_t count = process_vm_readv(getpid(), &here, 1, &there, 1, 0);
    return count < 0 ? 0 : (size_t)count;
}

uintptr_t peek_word(uintptr_t address)
{
    uintptr_t word;
    return may_be_pointer(address) && peek(address, &word, WORD) == WORD ? word : 0;
}

bool peek_name(uintptr_t address, char name[NAME_SIZE])
{
    name[peek(address, name, NAME_SIZE - 1)] = '\0';
    for (char *c = name; *c; c++)
        if (*c <= ' ' || *c > '~')
            *c = '_';
    return name[0] != '\0';
}

static void observe(void *object)
{
    if (!object || object == being_freed)
        return;
    being_freed = object;
    int saved = errno;
    size_t size = malloc_usable_size(object);
    pthread_mutex_lock(&lock);
    ledger_record((uintptr_t)object, tag_take(object, size));
    pthread_mutex_unlock(&lock);
    errno = saved;
}

/* Sized and aligned forms of delete have further arguments, which the other functions ignore. */
typedef void release(void *object, size_t second, size_t third);

#define EACH_SYMBOL(X)                                                                             \
    X(free)                                                                                        \
    X(_ZdlPv) X(_ZdlPvm) X(_ZdlPvSt11align_val_t) X(_ZdlPvmSt11align_val_t) X(_ZdaPv) X(_ZdaPvm)

#define DEFINE_WATCHER(symbol)                                                                     \
    static release *next_##symbol;                                                                 \
    static void watch_##symbol(void *object, size_t second, size_t third)                          \
    {                                                                                              \
        observe(object);                                                                           \
        next_##symbol(object, second, third);                                                      \
        being_freed = NULL;                                                                        \
    }
EACH_SYMBOL(DEFINE_WATCHER)

#define LIST_WATCHER(symbol) {#symbol, watch_##symbol, &next_##symbol},
static const struct {
    const char *symbol;
    release *watcher, **next;
} watched[] = {EACH_SYMBOL(LIST_WATCHER)};
enum { WATCHED = sizeof watched / sizeof *watched };

static void fail(const char *cause)
{
    dprintf(STDERR_FILENO, "observer: %s\n", cause);
    _exit(EXIT_FAILURE);
}

static void slot_redirect(uintptr_t slot, const char *symbol)
{
    for (int i = 0; i < WATCHED; i++) {
        if (strcmp(symbol, watched[i].symbol) != 0 || !*watched[i].next)
            continue;
        if (mprotect((void *)(slot - slot % getpagesize()), 1, PROT_READ | PROT_WRITE) != 0)
            fail("an offset table cannot be made writable");
        *(release **)slot = watched[i].watcher;
    }
}

static uintptr_t dynamic_entry(const struct link_map *module, ElfW(Sxword) tag)
{
    for (const ElfW(Dyn) *entry = module->l_ld; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_ptr;
    return 0;
}

static void module_redirect(const struct link_map *module, int table_tag, int size_tag)
{
    const ElfW(Rela) *table = (void *)dynamic_entry(module, table_tag);
    const ElfW(Sym) *symbols = (void *)dynamic_entry(module, DT_SYMTAB);
    const char *names = (void *)dynamic_entry(module, DT_STRTAB);
    size_t count = dynamic_entry(module, size_tag) / sizeof *table;
    for (size_t i = 0; i < count; i++) {
        const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(table[i].r_info)];
        /* What a module defines itself is left alone, and so are the allocator's own calls. */
        if (symbol->st_shndx == SHN_UNDEF)
            slot_redirect(module->l_addr + table[i].r_offset, names + symbol->st_name);
    }
}

/* This library is preloaded first, so the next definition is the allocator's. */
static __attribute__((constructor)) void observer_start(void)
{
    first_process = getpid();
    if (peek_word((uintptr_t)&watched[0].symbol) == 0)
        fail("process_vm_readv is not allowed here");
    for (int i = 0; i < WATCHED; i++)
        *watched[i].next = (release *)dlsym(RTLD_NEXT, watched[i].symbol);
    for (const struct link_map *module = _r_debug.r_map; module; module = module->l_next) {
        module_redirect(module, DT_RELA, DT_RELASZ);
        module_redirect(module, DT_JMPREL, DT_PLTRELSZ);
    }
}

static __attribute__((destructor)) void observer_finish(void)
{
    if (getpid() == first_process)
        ledger_print();
}
