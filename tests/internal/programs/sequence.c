#include "exercise.h"

#include "base/needs.h"
#include "core/free.h"
#include "kernel.h"

#include <sys/mman.h>
#include <unistd.h>

#define STEPS_PER_CHECK 128
#define OBSTACLES 12

static struct workload workload;

/* Blocks the heap or a part of the meta-heap, a little way beyond what is mapped. */
static void plant_obstacle(size_t number)
{
    size_t block = space_mapped() / BLOCK_SIZE + (number ? 600 : 0);
    void *places[] = {space.base + block * BLOCK_SIZE, space.descriptors + block,
                      space.remote_slots + block, space.targets[true] + block * BITMAP_WORDS};
    kernel_plant_foreign(places[number % (COUNT_OF(places) - !needs.collector)]);
}

/* However short the run, it has pages moved and their mappings mended. */
static void grow_a_buffer(void)
{
    struct item item = {0};
    for (size_t size = 100 * KIB; size < MIB; size *= 3)
        if (!item.start)
            item_create(&item, (struct wish){.site = 1, .size = size});
        else
            item_resize(&item, size);
    item_destroy(&item);
}

void exercise_sequence(const struct plan *plan)
{
    while (!items_start(plan->options))
        REQUIRE(LOAD(kernel.injected), "the library did not start");
    workload.seed = plan->seed;
    for (size_t step = 0, obstacles = 0; step < plan->steps; step++) {
        if (plan->foreign && obstacles < OBSTACLES && LOAD(space.carved) >= obstacles * 16 * MIB)
            plant_obstacle(obstacles++);
        if (step == plan->steps / 2)
            grow_a_buffer();
        workload_step(&workload);
        if (step % STEPS_PER_CHECK == STEPS_PER_CHECK - 1)
            exercise_expect(workload_live_items(&workload));
    }
    workload_clear(&workload);
    exercise_expect(0);
    core_trim(0);
    exercise_expect(0);
}

/* Once the kernel is well again, so must the heap be. */
static void expect_recovery(void)
{
    kernel.fail_from = SIZE_MAX / 2;
    for (size_t size = 16; size <= MIB; size *= 4) {
        struct item item;
        REQUIRE(item_create(&item, (struct wish){.site = 1, .size = size, .zero = true}),
                "the heap did not recover");
        item_destroy(&item);
    }
    exercise_expect(0);
}

void exercise_faults(const struct plan *plan)
{
    struct outcome {
        size_t injected, refused;
    } *outcome =
        mmap(NULL, sizeof *outcome, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    REQUIRE(outcome != MAP_FAILED, "no shared page");

    size_t absorbed = 0;
    size_t reported = 0;
    for (kernel.fail_from = 1;; kernel.fail_from++) {
        int child = fork();
        if (child == 0) {
            exercise_sequence(plan);
            *outcome = (struct outcome){LOAD(kernel.injected), items_refused()};
            expect_recovery();
            _exit(0);
        }
        REQUIRE(exercise_child_passed(child), "to repeat: sequence with fail_from=%zu",
                kernel.fail_from);
        if (!outcome->injected)
            break;
        ++*(outcome->refused ? &reported : &absorbed);
    }
    printf("absorbed=%zu reported=%zu\n", absorbed, reported);
}
