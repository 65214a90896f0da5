/* usage: contexts PATTERN SCALE
 * Allocates from more call stacks or threads as SCALE grows, and prints the ledger. */
#include <pthread.h>
#include <string.h>

#include "ledger.h"
#include "shape.h"

enum { SIZE = 64 };

static OUT_OF_LINE void use_objects(int count)
{
    for (int i = 0; i < count; i++)
        free(claim(malloc(SIZE), SIZE, 0));
}

/* Each of the tree's nodes has a call stack of its own. */
static OUT_OF_LINE void tree(int height)
{
    use_objects(2);
    if (height > 0) {
        tree(height - 1);
        tree(height - 1);
    }
    KEEP(height);
}

static OUT_OF_LINE void chain(int depth)
{
    use_objects(2);
    if (depth > 0)
        chain(depth - 1);
    KEEP(depth);
}

static void *work(void *unused)
{
    use_objects(200);
    return unused;
}

static void threads(int count)
{
    for (int i = 0; i < count; i++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, work, NULL))
            abort();
        pthread_join(thread, NULL);
    }
}

static OUT_OF_LINE void allocate_into(void **out, size_t size)
{
    *out = malloc(size);
    CLEAR_RESULT_REGISTERS();
}

/* Four wrappers, as many as there are callers in a context, above a helper that shows itself only
 * by its sizes. */
static OUT_OF_LINE void *wrapped(size_t size, int levels)
{
    void *object;
    if (levels > 1)
        object = wrapped(size, levels - 1);
    else
        allocate_into(&object, size);
    return checked(object);
}

static OUT_OF_LINE void late_sizes(int count)
{
    for (size_t size = 16; size <= 1024; size *= 4)
        for (int i = 0; i < count; i++)
            free(wrapped(size + 16, 4));
    for (int i = 0; i < count; i++)
        free(claim(wrapped(SIZE, 4), SIZE, 0));
    for (int i = 0; i < count; i++)
        free(claim(wrapped(SIZE, 4), SIZE, 1));
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    int scale = atoi(argv[2]);
    if (strcmp(argv[1], "tree") == 0)
        tree(scale);
    else if (strcmp(argv[1], "chain") == 0)
        chain(scale);
    else if (strcmp(argv[1], "threads") == 0)
        threads(scale);
    else if (strcmp(argv[1], "loop") == 0)
        use_objects(scale);
    else if (strcmp(argv[1], "late_sizes") == 0)
        late_sizes(scale);
    else
        return 2;
    ledger_report("ledger");
}
