/* usage: observer SHAPE ACCESS [threads|encoded]
 * Keeps pointers to freed objects of a shape's first type, makes objects of its second type, and
 * uses the stale pointers. Prints "reached" if one of them met a new object, and else "contained".
 * With `threads`, each batch of objects is made and freed on a new thread. With `encoded`, stale
 * pointers are kept in a form that is no address. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "shape.h"

/* The warm-up spends any one-time memory, so the verdict is that of a long-running program. */
enum { BATCH = 200, WARM_UP_STEPS = 8, STEPS = 48, SECRET = 0x5ec2e7 };

/* The fields lie past the bytes in which other allocators keep their free lists. */
struct object {
    char unused[24];
    bool (*volatile is_new)(void);
    volatile long secret;
    volatile long balance;
};

static struct object *volatile stale[BATCH], *volatile live[BATCH];
static volatile uintptr_t encoded[BATCH];
static bool encodes;
static size_t (*collect)(void);
static const struct shape *shape;
static bool (*access)(void);
static bool reached;

void *claim(void *object, size_t size, int type)
{
    (void)size, (void)type;
    return checked(object);
}

static bool no(void)
{
    return false;
}

static bool yes(void)
{
    return true;
}

/* Kind B: the old object's code takes what was written to the new object for its own. */
static bool call(void)
{
    for (int i = 0; i < BATCH; i++)
        if (stale[i]->is_new == yes && stale[i]->is_new())
            return true;
    return false;
}

/* Kind C: a read through the stale pointer reveals the new object. */
static bool read_secret(void)
{
    for (int i = 0; i < BATCH; i++)
        if (stale[i]->secret == SECRET)
            return true;
    return false;
}

/* Kind D: a write through the stale pointer changes the new object. */
static bool write_balance(void)
{
    for (int i = 0; i < BATCH; i++)
        stale[i]->balance = 1;
    for (int i = 0; i < BATCH; i++)
        if (live[i]->balance)
            return true;
    return false;
}

static int step;

/* Kind E: a free through the stale pointer releases the new object. If no stale pointer has met a
 * new object by the last step, one is freed all the same. */
static bool free_again(void)
{
    for (int i = 0; i < BATCH; i++) {
        for (int j = 0; j < BATCH; j++) {
            if (stale[i] == live[j]) {
                shape->destroy(stale[i]);
                return true;
            }
        }
    }
    if (step == STEPS - 1)
        shape->destroy(stale[0]);
    return false;
}

/* Both types are made from this one call, so only the shape can tell them apart. */
static OUT_OF_LINE void make_batch(int type)
{
    for (volatile int i = 0; i < BATCH; i++) {
        struct object *object = shape->make[type](sizeof *object, type);
        object->is_new = type ? yes : no;
        object->secret = type ? SECRET : 0;
        object->balance = 0;
        (type ? live : stale)[i] = object;
    }
}

static OUT_OF_LINE void *take_step(void *unused)
{
    volatile int type = step % 2;
    for (int i = 0; i < BATCH; i++)
        live[i] = NULL;
    if (collect) /* a program this small would never be scanned otherwise */
        collect();
    make_batch(type);
    for (int i = 0; encodes && type == 1 && i < BATCH; i++)
        stale[i] = (struct object *)~encoded[i];
    if (type == 1 && step >= WARM_UP_STEPS)
        reached = access();
    /* After the last access the heap may hold a double free, so it is left alone. */
    for (int i = 0; i < BATCH && !reached && step < STEPS - 1; i++) {
        struct object *object = (type ? live : stale)[i];
        if (encodes && type == 0) {
            encoded[i] = ~(uintptr_t)object;
            stale[i] = NULL;
        }
        shape->destroy(object);
    }
    return unused;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        bool (*run)(void);
    } accesses[] = {
        {"call", call}, {"read", read_secret}, {"write", write_balance}, {"free", free_again}};

    for (size_t i = 0; argc > 2 && i < sizeof accesses / sizeof *accesses; i++)
        if (strcmp(argv[2], accesses[i].name) == 0)
            access = accesses[i].run;
    if (!access) {
        fputs("usage: observer SHAPE call|read|write|free [threads|encoded]\n", stderr);
        return 2;
    }
    encodes = argc > 3 && strcmp(argv[3], "encoded") == 0;
    collect = (size_t (*)(void))dlsym(RTLD_DEFAULT, "cling_collect");
    shape = shape_find(argv[1]);
    if (shape->prepare)
        shape->prepare();

    setvbuf(stdout, NULL, _IONBF, 0);
    for (step = 0; step < STEPS && !reached; step++) {
        pthread_t thread;
        if (step == WARM_UP_STEPS)
            puts("warm");
        if (argc == 3 || encodes)
            take_step(NULL);
        else if (pthread_create(&thread, NULL, take_step, NULL) || pthread_join(thread, NULL))
            return 2;
    }
    puts(reached ? "reached" : "contained");
}
