// Uses of an invalidated pointer, and workloads whose statistics or memory are known.
#include "cases.h"
#include "outside.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>

struct account {
    long number;
    void (*close)(void);
};

struct account *dangling;

// By the end another object lies where the pointer used to lead.
static void dangle(void)
{
    for (int round = 0; round < 1000; round++) {
        struct account *account = hide_pointer(calloc(1, sizeof *account));
        if (round == 990) {
            dangling = account;
            report("address", word_at(&dangling));
        }
        if (round < 995)
            free(account);
    }
}

CASE(reading)
{
    dangle();
    report("number", dangling->number);
}

CASE(writing)
{
    dangle();
    dangling->number = 1;
}

CASE(calling)
{
    dangle();
    dangling->close();
}

CASE(indexing)
{
    dangle();
    report("byte", *(char *)hide_pointer((char *)dangling + hide_size(3)));
}

CASE(passing_to_libc)
{
    dangle();
    report("length", strlen((char *)dangling));
}

CASE(freeing)
{
    dangle();
    free(dangling);
}

CASE(reallocating)
{
    dangle();
    hide_pointer(realloc(dangling, 100));
}

CASE(wild_pointer)
{
    report("byte", *(volatile char *)hide_pointer((void *)UINT64_C(0x8000000000001000)));
}

static char *places[100][32];

OPAQUE void put(char **location, char *pointer)
{
    *location = pointer;
}

// Stores one pointer into LOCATIONS places, ROUNDS times over, and then clears the first place.
CASE(counted)
{
    char *object = hide_pointer(malloc(8));
    for (size_t round = 0; round < case_number(1); round++)
        for (size_t index = 0; index < case_number(0); index++)
            put(places[index], object);
    put(places[0], hide_pointer(NULL));
    free(object);
}

// An object that lives on, while pointers to it pass through ever new places.
CASE(long_lived)
{
    char *object = hide_pointer(malloc(8));
    for (int round = 0; round < 1000000; round++) {
        char **holder = hide_pointer(malloc(200));
        put(holder, object);
        put(holder, hide_pointer(NULL));
        free(holder);
    }
    report("peak", status_field("VmHWM"));
}

static void *make_litter(void *holders)
{
    for (int index = 0; index < 100; index++) {
        put(places[index], hide_pointer(malloc(8)));
        put((char **)holders + index, places[index][0]);
    }
    return NULL;
}

// Logs are made by short-lived threads and recycled by another.
CASE(thread_churn)
{
    char *holders[100];
    for (int round = 0; round < 3000; round++) {
        run_in_thread(make_litter, holders);
        for (int index = 0; index < 100; index++)
            free(holders[index]);
    }
    report("peak", status_field("VmHWM"));
}
