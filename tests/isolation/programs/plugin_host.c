/* usage: plugin_host SIZE PLUGIN...
 * Loads, uses and unloads each plugin in turn. Prints the ledger, and how many plugins were loaded
 * exactly where the one before had been. */
#include <dlfcn.h>
#include <stdio.h>

#include "ledger.h"
#include "shape.h"

OUT_OF_LINE void *xmalloc(size_t size)
{
    return checked(malloc(size));
}

int main(int argc, char **argv)
{
    void (*previous)(size_t) = NULL;
    int same_address = 0;
    for (int i = 2; i < argc; i++) {
        void *plugin = checked(dlopen(argv[i], RTLD_NOW));
        void (*work)(size_t) = checked(dlsym(plugin, "plugin_work"));
        for (int round = 0; round < 300; round++)
            work(strtoul(argv[1], NULL, 10));
        same_address += work == previous;
        previous = work;
        dlclose(plugin);
    }
    printf("plugins same_address=%d\n", same_address);
    ledger_report("ledger");
}
