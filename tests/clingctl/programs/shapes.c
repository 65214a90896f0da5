/* One way of allocating for each argument, with counts and sizes that the tests know. */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define ROUNDS 1000
#define THREADS 4
#define NOBODY 65534

static void *kept[ROUNDS];

static void *xmalloc(size_t size)
{
    return malloc(size); /* at:xmalloc */
}

static void *checked_alloc(size_t size)
{
    return xmalloc(size); /* at:checked_alloc */
}

static int make_point(int index)
{
    kept[index] = checked_alloc(48); /* at:make_point */
    return index;
}

static void make_label(void)
{
    free(checked_alloc(48)); /* at:make_label */
}

static void wrappers(void)
{
    for (int i = 0; i < ROUNDS; i++)
        make_point(i);
    for (int i = 0; i < ROUNDS; i++)
        free(kept[i]);
    for (int i = 0; i < 2 * ROUNDS; i++)
        make_label();
}

static void steady(void)
{
    for (int i = 0; i < ROUNDS; i++)
        free(malloc(100));
}

static void sizes(void)
{
    for (int i = 0; i < 10 * ROUNDS; i++)
        free(malloc(16 << (i % 8)));
}

static void fill(size_t size)
{
    kept[0] = malloc(size);
}

static void fill_and_clear(size_t size)
{
    fill(size);
    memset(kept[0], 0, size);
}

static void use_buffer(size_t size)
{
    fill_and_clear(size);
    free(kept[0]);
}

static void layers(void)
{
    for (int i = 0; i < ROUNDS; i++)
        use_buffer(16 << (i % 8));
}

static void grows(void)
{
    for (int i = 0; i < ROUNDS; i++) {
        char *buffer = malloc(16);
        for (size_t size = 32; size <= 4096; size *= 2)
            buffer = realloc(buffer, size); // NOLINT(bugprone-suspicious-realloc-usage)
        free(buffer);
    }
}

static void arena_refill(int index)
{
    kept[index] = malloc(8192);
}

static void arena(void)
{
    for (int i = 0; i < 20; i++)
        arena_refill(i);
}

static void *steady_thread(void *unused)
{
    for (int i = 0; i < 20; i++)
        steady();
    return unused;
}

static void threads(void)
{
    pthread_t started[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&started[i], NULL, steady_thread, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(started[i], NULL);
}

static void *forking_thread(void *unused)
{
    for (int i = 0; i < 20; i++) {
        pid_t child = fork();
        steady();
        if (child == 0)
            _exit(0);
        waitpid(child, NULL, 0);
    }
    return unused;
}

static void forks_beside_threads(void)
{
    pthread_t forker;
    pthread_create(&forker, NULL, forking_thread, NULL);
    threads();
    pthread_join(forker, NULL);
}

/* The child takes the remaining arguments. */
static void go_on_in_child(pid_t child)
{
    int status = 0;
    if (child != 0)
        _exit(child < 0 || waitpid(child, &status, 0) < 0 || status != 0);
}

static void use_plugin(const char *path)
{
    void *plugin = dlopen(path, RTLD_NOW);
    if (!plugin)
        exit(1);
    for (int i = 0; i < ROUNDS; i++)
        ((void (*)(void))dlsym(plugin, "work"))();
    dlclose(plugin);
}

static void become_nobody(void)
{
    if (setuid(NOBODY) != 0)
        exit(1);
}

static void wait_for_input(void)
{
    puts("ready");
    fflush(stdout);
    getchar();
}

int main(int count, char **words)
{
    static const struct {
        const char *name;
        void (*action)(void);
    } actions[] = {
        {"wrappers", wrappers},    {"steady", steady},       {"sizes", sizes},
        {"grows", grows},          {"arena", arena},         {"threads", forks_beside_threads},
        {"nobody", become_nobody}, {"wait", wait_for_input}, {"layers", layers}};

    for (int at = 1; at < count; at++) {
        for (size_t i = 0; i < sizeof actions / sizeof *actions; i++)
            if (strcmp(words[at], actions[i].name) == 0)
                actions[i].action();
        if (strcmp(words[at], "fork") == 0)
            go_on_in_child(fork());
        else if (strcmp(words[at], "_Fork") == 0)
            go_on_in_child(_Fork());
        else if (strcmp(words[at], "exec") == 0)
            execv(words[0], words + at);
        else if (strcmp(words[at], "_exit") == 0)
            _exit(7);
        else if (strcmp(words[at], "kill") == 0)
            raise(SIGKILL);
        else if (words[at][0] == '/')
            use_plugin(words[at]);
    }
    return 0;
}
