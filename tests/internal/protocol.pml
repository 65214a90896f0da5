/* How a bucket passes between threads and its pool, for spin to check over all interleavings.
 *
 * The inlines follow the functions of the same names in src/pool/{bucket,shared}.c and
 * src/thread/{bin,release}.c, a step for each access to shared memory. Left out: bump mode (an
 * empty bucket has all its bits set), other buckets (a request that needs one is dropped), and
 * memory that is weaker than sequentially consistent.
 *
 * Each of THREADS threads does up to STEPS operations; WORTHWHILE is bucket_worthwhile.
 * -DBREAK=n plants one mistake, which the check must find. */

#define PUBLISH_BLINDLY 1 /* hand the bucket on although a remote free has slipped in */
#define COUNT_BITS      2 /* lower `used` by the bits merged, not by `pending` */
#define STATE_FIRST     3 /* in a review, read `pending` before `used` */
#define SETTLE_NEVER    4 /* a remote free does not settle the bucket when that is due */
#define EXIT_FORGETS    5 /* an ending thread overlooks its crowded buckets */

#ifndef BREAK
#define BREAK 0
#endif

#define SLOTS 3
#define ALL_SLOTS 7
#define CROWDED_ABOVE (SLOTS - WORTHWHILE)
#define count(bits) (((bits) & 1) + ((bits) >> 1 & 1) + ((bits) >> 2 & 1))

#define NONE 0
#define FULL 1
#define POOL 2
#define HEAPS 3
#define MINE (HEAPS + _pid)
#define NEVER (-1)

/* The bucket starts as thread 0's current one, with every slot live. These three are one word. */
byte owner = HEAPS, pending, due;
byte used = SLOTS, free_slots, remote_slots;
short watch = NEVER;

mtype = { nowhere, hot_queue, pool_list, current, crowded, non_full };
mtype place = current;
bool pool_lock, heap_lock[THREADS], outgrown[THREADS];

/* Not in the library: the slots that the program holds, and whether a plain write is under way. */
byte live = ALL_SLOTS, finished;
bool writing;

#define lock(l) atomic { !l -> l = true }
#define begin_write assert(!writing); writing = true
#define move(from, to) assert(place == from); place = to
#define holds(where) (place == where && owner == MINE)

inline bucket_merge() {
    if
    :: pending > 0 ->
        atomic { begin_write; taken = pending; pending = 0 }
        atomic { bits = remote_slots; remote_slots = 0 }
        atomic {
            assert(!(bits & free_slots));
            free_slots = free_slots | bits;
            taken = (BREAK == COUNT_BITS -> count(bits) : taken);
            bits = 0
        }
        atomic { assert(used >= taken); used = used - taken; taken = 0; writing = false }
    :: else
    fi
}

inline bucket_take() {
    atomic {
        begin_write;
        bits = free_slots & (8 - free_slots);
        assert(bits && !(bits & live));
        free_slots = free_slots - bits
    }
    atomic { used++; live = live | bits; bits = 0; writing = false }
}

#define may_publish (pending == 0 || BREAK == PUBLISH_BLINDLY)
#define publish(who, when) owner = who; due = when; pending = 0

inline file_and_unlock() {
    do
    :: bucket_merge();
        if
        :: used == 0 ->
            atomic {
                assert(!writing && !live && !pending && free_slots == ALL_SLOTS);
                publish(NONE, 0)
            }
            pool_lock = false;
            atomic { move(nowhere, hot_queue) }
            break
        :: else ->
            if
            :: atomic { may_publish && used >= SLOTS -> publish(FULL, WORTHWHILE) }
                pool_lock = false;
                break
            :: atomic { may_publish && used < SLOTS -> publish(POOL, used) }
                atomic { move(nowhere, pool_list); pool_lock = false }
                break
            :: else
            fi
        fi
    od
}

inline pool_take_back() {
    lock(pool_lock);
    atomic { owner = POOL; due = 0 }
    file_and_unlock()
}

inline pool_settle() {
    lock(pool_lock);
    if
    :: atomic { owner == FULL -> owner = POOL; due = 0 } file_and_unlock()
    :: atomic { owner == POOL -> move(pool_list, nowhere) } file_and_unlock()
    :: else -> pool_lock = false
    fi
}

/* Sets `found`. The pool is locked. */
inline claim_non_full(who) {
    if
    :: atomic { place == pool_list -> place = nowhere; watch = NEVER }
        atomic { owner = who; due = 0; found = true }
        bucket_merge()
    :: else
    fi
}

inline pool_lend() {
    lock(pool_lock);
    claim_non_full(MINE);
    pool_lock = false;
    if
    :: atomic { found -> found = false; move(nowhere, current) }
    :: atomic { !found && place == hot_queue -> place = nowhere; watch = NEVER }
        atomic { publish(MINE, 0); move(nowhere, current) }
    :: else
    fi
}

inline pool_allocate() {
    lock(pool_lock);
    claim_non_full(POOL);
    if
    :: !found ->
        pool_lock = false;
        if
        :: atomic { place == hot_queue -> place = nowhere }
            lock(pool_lock);
            atomic { publish(POOL, 0); found = true }
        :: else
        fi
    :: else
    fi;
    if
    :: atomic { found -> found = false } bucket_take(); file_and_unlock()
    :: else
    fi
}

inline heap_review_locked(heap) {
    if
    :: owner == HEAPS + heap ->
        if
        :: watch != NEVER ->
            seen = (BREAK == STATE_FIRST -> -pending : used);
            seen = seen + (BREAK == STATE_FIRST -> used : -pending);
            if
            :: atomic { seen == 0 -> seen = 0; move((watch > 0 -> crowded : non_full), nowhere) }
                pool_take_back()
            :: atomic { seen != 0 && seen <= watch -> seen = 0 }
                if
                :: atomic { !outgrown[heap] -> move(crowded, non_full); watch = 0 }
                :: else -> watch = 1
                fi
            :: else -> seen = 0
            fi
        :: else
        fi
    :: else
    fi
}

inline heap_review(heap) {
    lock(heap_lock[heap]);
    heap_review_locked(heap);
    heap_lock[heap] = false
}

inline bin_put_away() {
    lock(heap_lock[_pid]);
    if
    :: atomic { used < SLOTS -> move(current, crowded); watch = CROWDED_ABOVE }
        heap_review_locked(_pid)
    :: atomic { used >= SLOTS && may_publish -> move(current, nowhere); publish(FULL, WORTHWHILE) }
    :: else
    fi;
    heap_lock[_pid] = false
}

inline bin_next_bucket() {
    lock(heap_lock[_pid]);
    outgrown[_pid] = false;
    if
    :: atomic { holds(non_full) -> place = current; watch = NEVER; heap_lock[_pid] = false }
    :: else -> heap_lock[_pid] = false; pool_lend()
    fi
}

inline bin_refill_and_take() {
    wanted = (holds(current) -> WORTHWHILE : 1);
    do
    :: if
        :: !holds(current) -> bin_next_bucket()
        :: else
        fi;
        if
        :: !holds(current) -> break
        :: else
        fi;
        bucket_merge();
        if
        :: SLOTS - used >= wanted -> bucket_take(); break
        :: else -> bin_put_away(); wanted = 1
        fi
    od;
    wanted = 0
}

inline bucket_put() {
    atomic { begin_write; assert(!(free_slots & slot)); free_slots = free_slots | slot; slot = 0 }
    atomic { used--; seen = used; writing = false }
    if
    :: atomic { seen <= watch -> seen = 0 } heap_review(_pid)
    :: else -> seen = 0
    fi
}

inline free_remote() {
    atomic { assert(!(remote_slots & slot)); remote_slots = remote_slots | slot; slot = 0 }
    atomic { pending++; other = owner; seen = (owner < HEAPS -> pending - due : pending) }
    if
    :: atomic { other < HEAPS && seen == 0 && BREAK != SETTLE_NEVER -> other = 0 } pool_settle()
    :: atomic { other >= HEAPS -> seen = used - seen }
        if
        :: atomic { seen <= watch -> seen = 0 } heap_review(other - HEAPS)
        :: else
        fi
    :: else
    fi;
    atomic { seen = 0; other = 0 }
}

/* fast_free is free_own with nothing pending. Adopting is a choice: the bin may not be busy. */
inline bucket_free() {
    if
    :: owner == MINE -> found = true
    :: owner == FULL && !outgrown[_pid] ->
        lock(heap_lock[_pid]);
        if
        :: atomic { owner == FULL -> owner = MINE; due = 0; found = true }
            atomic { move(nowhere, crowded); watch = CROWDED_ABOVE }
        :: else
        fi;
        heap_lock[_pid] = false
    :: owner != MINE
    fi;
    if
    :: atomic { found -> found = false } bucket_merge(); bucket_put()
    :: else -> free_remote()
    fi
}

/* bins_release, as at the end of a thread, whose heap the next one takes over; or else
 * bin_set_pool, which leaves crowded buckets where they are. */
inline give_back(also_crowded) {
    lock(heap_lock[_pid]);
    if
    :: atomic { holds(current) || holds(non_full) || also_crowded && holds(crowded) ->
            place = nowhere }
        pool_take_back()
    :: else
    fi;
    heap_lock[_pid] = false
}

/* What the verifier checks, once every thread is out of the library. */
inline check_at_rest() {
    assert(used - pending == count(live) && count(remote_slots) <= pending);
    assert(live + free_slots + remote_slots == ALL_SLOTS);
    assert((live | free_slots | remote_slots) == ALL_SLOTS);
    assert(owner != NONE || place == hot_queue);
    assert(owner != FULL || place == nowhere && pending < due);
    assert(owner != POOL || place == pool_list && live && used < SLOTS);
    /* If the owner's free races with a remote one, each may leave the review to the other. Then
     * even an empty bucket stays on its list, until the owner needs it, trims or ends. */
    assert(owner < HEAPS || place == (watch == NEVER -> current : (watch > 0 -> crowded : non_full)))
}

active [THREADS] proctype thread() {
    byte steps, slot, bits, taken, other, wanted;
    short seen;
    bool found;
    do
    :: steps < STEPS ->
        steps++;
        if
        :: atomic {
                if
                :: live & 1 -> slot = 1
                :: (live & 3) == 2 -> slot = 2
                :: live == 4 -> slot = 4
                fi;
                live = live - slot
            }
            bucket_free()
        :: holds(current) && free_slots -> bucket_take()
        :: bin_refill_and_take()
        :: !holds(current) -> pool_allocate()
        :: owner == MINE -> give_back(BREAK != EXIT_FORGETS); assert(owner != MINE)
        :: owner == MINE -> give_back(false); outgrown[_pid] = true
        fi
    :: break
    od;
    atomic {
        steps = 0;
        finished++;
        if
        :: finished == THREADS -> check_at_rest()
        :: else
        fi
    }
}
