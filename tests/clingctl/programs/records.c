/* One way of filling C records for each argument: with types, with what only looks like them, and
 * with pointers that it would be fatal to follow. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define ROUNDS 2000
#define PAGE 4096
#define APART __attribute__((noinline))
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

#ifndef JOB_SIZE
#define JOB_SIZE 56
#endif

static void *volatile escaped;

struct record {
    const void *volatile first;
    const void *volatile rest[5];
};

struct behaviour {
    const char *name;
    int (*act)(void);
};

static int bark(void)
{
    return puts("woof");
}

static int purr(void)
{
    return puts("purr");
}

static const struct behaviour dog = {"dog", bark}, cat = {"cat", purr};

/* Each record holds one of the values in turn. Every other one outlives the next. */
static inline __attribute__((always_inline)) void fill(const void *const *values, size_t count)
{
    struct record *held = NULL;
    for (volatile size_t i = 0; i < ROUNDS; i++) {
        struct record *record = calloc(1, sizeof *record);
        record->first = record->rest[1] = values[i / 2 % count];
        free(i % 2 ? record : held);
        held = i % 2 ? held : record;
    }
    free(held);
}

static APART void descriptors(void)
{
    fill((const void *[]){&dog, &cat}, 2);
}

static APART void one_descriptor(void)
{
    fill((const void *[]){&dog, NULL}, 2);
}

static APART void lookalikes(void)
{
    static const struct colour {
        const char *name;
        long value;
    } red = {"red", 1}, green = {"green", 2};
    static struct server {
        long requests;
        int (*handle)(void);
    } near = {1, bark}, far = {2, purr};
    static struct record head, other_head;
    static _Alignas(8) const char text_type[] = "text/plain", html_type[] = "html";
    const void *values[] = {text_type, html_type, bark,  purr,        &red,   &green,
                            &near,     &far,      &head, &other_head, stdout, stderr};
    fill(values, COUNT_OF(values));
}

/* One type, whose objects go from one table of functions to another. */
static APART void states(void)
{
    struct record *held[3] = {0};
    for (volatile size_t i = 0; i < ROUNDS; i++) {
        struct record *record = malloc(sizeof *record), **place = &held[i % COUNT_OF(held)];
        record->first = i % 2 ? &dog : &cat;
        if (*place)
            (*place)->first = (*place)->first == &dog ? &cat : &dog;
        free(*place);
        *place = record;
    }
}

static APART void *checked_malloc(size_t size)
{
    void *object = malloc(size);
    if (!object)
        abort();
    return object;
}

static APART void *user_new(void)
{
    return calloc(1, 64);
}

static APART void *job_new(void)
{
    return calloc(1, JOB_SIZE);
}

static APART void *door_new(void)
{
    return checked_malloc(88);
}

static APART void *gate_new(void)
{
    return checked_malloc(96);
}

static inline __attribute__((always_inline)) void construct(void *(*one)(void),
                                                            void *(*other)(void))
{
    void *(*volatile constructors[])(void) = {one, other};
    for (volatile int i = 0; i < ROUNDS; i++)
        free(escaped = constructors[i % 2]());
}

static APART void tail_calls(void)
{
    construct(user_new, job_new);
}

static APART void wrapped_tail_calls(void)
{
    construct(door_new, gate_new);
}

static APART void direct_calls(void)
{
    for (volatile int i = 0; i < ROUNDS; i++) {
        free(escaped = user_new());
        free(escaped = job_new());
    }
}

static APART void hook(void)
{
    void *(*volatile allocate)(size_t) = malloc;
    for (volatile size_t i = 0; i < ROUNDS; i++)
        free(escaped = allocate(24 + i % 2 * 8));
}

static _Atomic uintptr_t in_plugin;
static atomic_bool is_done;

static void *reload(void *path)
{
    for (int i = 0; i < 200; i++) {
        void *plugin = dlopen(path, RTLD_NOW);
        if (!plugin)
            abort();
        in_plugin = (uintptr_t)dlsym(plugin, "work") & -(uintptr_t)8;
        dlclose(plugin);
    }
    is_done = 1;
    return NULL;
}

static void *protected_page(void)
{
    void *page = aligned_alloc(PAGE, PAGE);
    if (mprotect(page, PAGE, PROT_NONE) != 0)
        abort();
    return page;
}

/* The records have the form of a PHP object and of a Python one, and the worst of classes. */
static APART void wild(char *plugin)
{
    char *large = aligned_alloc(PAGE, 1 << 20), *freed = malloc(1 << 20), *small = calloc(1, 16);
    char *unmapped = mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    uintptr_t targets[] = {(uintptr_t)large,    (uintptr_t)large + PAGE - 8, (uintptr_t)freed,
                           (uintptr_t)unmapped, (uintptr_t)small + 8,        (uintptr_t)small,
                           -(uintptr_t)8,       (uintptr_t)protected_page(), 0};
    memcpy(small + 8, &targets[3], sizeof *targets);
    free(freed);
    munmap(unmapped, PAGE);
    mprotect(large + PAGE, PAGE, PROT_NONE);
    for (int i = 0; i < 100; i++) /* each is in use when the next is made */
        escaped = protected_page();
    for (volatile int i = 0; i < 100; i++)
        free(protected_page());

    pthread_t thread;
    pthread_create(&thread, NULL, reload, plugin);
    for (size_t i = 0; i < ROUNDS || !is_done; i++) {
        targets[COUNT_OF(targets) - 1] = in_plugin;
        uintptr_t target = targets[i / 2 % COUNT_OF(targets)];
        uintptr_t php[] = {(uintptr_t)8 << 32, 1, target, (uintptr_t)&dog};
        uintptr_t python[] = {1, target, 0, 0};
        free(escaped = memcpy(malloc(sizeof php), i % 2 ? php : python, sizeof php));
    }
    pthread_join(thread, NULL);
}

static APART void slabs(void)
{
    for (volatile int i = 0; i < 4; i++)
        escaped = malloc(1 << 20);
}

/* Sizes that make the library take the callers for wrappers, up to the end of the stack. */
static void *return_object(void *size)
{
    return checked_malloc((size_t)size);
}

static APART void stack_ends(void)
{
    for (size_t i = 0; i < ROUNDS / 4; i++) {
        pthread_t thread;
        void *object;
        pthread_create(&thread, NULL, return_object, (void *)(256 + i % 3 * 256));
        pthread_join(thread, &object);
        free(object);
    }
}

int main(int count, char **words)
{
    static const struct {
        const char *name;
        void (*action)(void);
    } actions[] = {{"descriptors", descriptors},
                   {"one_descriptor", one_descriptor},
                   {"lookalikes", lookalikes},
                   {"states", states},
                   {"tail_calls", tail_calls},
                   {"wrapped_tail_calls", wrapped_tail_calls},
                   {"direct_calls", direct_calls},
                   {"hook", hook},
                   {"slabs", slabs},
                   {"stack_ends", stack_ends}};

    for (int at = 1; at < count; at++) {
        for (size_t i = 0; i < COUNT_OF(actions); i++)
            if (strcmp(words[at], actions[i].name) == 0)
                actions[i].action();
        if (words[at][0] == '/')
            wild(words[at]);
    }
    return 0;
}
