#include "policy/trap/lane.h"

#include "space/registry.h"

/* Sizes that are far apart would spoil one another's views, so each band has its own windows. */
enum band { BAND_SMALL, BAND_MEDIUM, BAND_PRIVATE, BANDS };

#define SMALL_LIMIT 512

/* A window costs as much as its page table and records, so a site uses this many pages first. */
#define YOUNG_PAGES 128

/* Medium objects need a sheet of their own, which is not worth it for fewer than this. */
#define FEW_MEDIUM_OBJECTS 128

/* A view in which this many pages in a row have no room is replaced. */
#define REACH 48

/* From these sizes on an object gets a window to itself. */
#define SOLITARY_SIZE MIB
#define SOLITARY_GROWING_SIZE (256 * KIB)

struct lanes {
    struct window *windows[BANDS];
    uint16_t young_pages[BANDS];
    size_t private_pages;
};

static struct registry site_lanes;
static struct window *common_windows[BANDS];
static struct sheet *favourite_sheets[BANDS];
static _Atomic size_t private_pages;
static size_t private_small_objects; /* below SHARED_LIMIT */

static struct lanes *lanes_of(uint32_t site)
{
    return registry_reach(&site_lanes, site, sizeof(struct lanes));
}

static enum band band_for(const struct order *order)
{
    size_t size = order->size;
    if (order->is_private || size >= SHARED_LIMIT || order->alignment >= SMALL_PAGE)
        return BAND_PRIVATE;
    if (size <= SMALL_LIMIT)
        return BAND_SMALL;
    bool fills_pages = align_up(size, SMALL_PAGE) - size <= size / 16;
    return fills_pages || private_small_objects < FEW_MEDIUM_OBJECTS ? BAND_PRIVATE : BAND_MEDIUM;
}

/* Medium objects lie on a grid, so that what one view leaves between them fits the next view's. */
static struct sheet_shape shape_for(const struct order *order, enum band band)
{
    size_t length = usable_size_for(order->size) / GRANULE;
    size_t alignment = order->alignment / GRANULE;
    return (struct sheet_shape){length,
                                band == BAND_MEDIUM ? align_up(length, alignment) : alignment};
}

/* Each of these returns the object's offset in the window, or WINDOW_SIZE. */
static size_t place_private(const struct window *window, const struct order *order)
{
    size_t offset = align_up(window->next_page * SMALL_PAGE, order->alignment);
    return offset + usable_size_for(order->size) <= WINDOW_SIZE ? offset : WINDOW_SIZE;
}

static size_t place_shared(struct window *window, const struct order *order, enum band band)
{
    struct sheet_shape shape = shape_for(order, band);
    size_t page = window->next_page;
    struct sheet *sheet = window_sheet(window);
    size_t granule = sheet ? sheet_find(sheet, shape, page, REACH) : SHEET_GRANULES;
    if (granule < SHEET_GRANULES || page + REACH >= WINDOW_PAGES || (sheet && !trap_can_map(1)))
        return granule * GRANULE;

    struct sheet *better = sheet_choose(&favourite_sheets[band], shape, page);
    if (!better || (better != sheet && !window_view(window, better)))
        return WINDOW_SIZE;
    return sheet_find(better, shape, page, WINDOW_PAGES) * GRANULE;
}

static char *lane_serve(struct lanes *lanes, const struct order *order, enum band band)
{
    bool is_young = lanes->young_pages[band] < YOUNG_PAGES;
    struct window **lane = is_young ? &common_windows[band] : &lanes->windows[band];
    for (bool is_fresh = false; !is_fresh;) {
        is_fresh = !*lane;
        if (is_fresh && band != BAND_PRIVATE && !trap_can_map(2))
            return NULL;
        if (is_fresh && !(*lane = window_open(is_young ? 0 : order->site)))
            return NULL;
        size_t offset =
            band == BAND_PRIVATE ? place_private(*lane, order) : place_shared(*lane, order, band);
        if (offset < WINDOW_SIZE) {
            lanes->young_pages[band] += is_young ? pages_for(usable_size_for(order->size)) : 0;
            return window_issue(*lane, offset, order->size, order->site, order->trace);
        }
        if ((*lane)->next_page == 0) /* another window would do no better */
            break;
        window_finish(*lane);
        *lane = NULL;
    }
    return NULL;
}

static char *serve_solitary(const struct order *order)
{
    /* Room to grow costs only addresses, and makes growing take linear time. */
    struct window *window = NULL;
    if (order->grows)
        window =
            window_open_solitary(order->site, power_of_two_above(order->size), order->alignment);
    if (!window)
        window = window_open_solitary(order->site, max_size(order->size, 1), order->alignment);
    return window ? window_issue(window, 0, order->size, order->site, order->trace) : NULL;
}

static void count_private(uint32_t site, size_t size, int change)
{
    size_t pages = (size_t)change * pages_for(usable_size_for(size));
    lanes_of(site)->private_pages += pages;
    STORE(private_pages, LOAD(private_pages) + pages);
    private_small_objects += size < SHARED_LIMIT ? (size_t)change : 0;
}

bool order_is_solitary(const struct order *order)
{
    return order->size >= (order->grows ? SOLITARY_GROWING_SIZE : SOLITARY_SIZE) ||
           order->alignment >= SOLITARY_SIZE;
}

char *lane_allocate(const struct order *order, bool *is_zero)
{
    struct lanes *lanes = lanes_of(order->site);
    if (!lanes)
        return NULL;
    /* Private pages are also the way out when there are no mappings left for views. */
    enum band band = band_for(order);
    char *object = band == BAND_PRIVATE ? NULL : lane_serve(lanes, order, band);
    *is_zero = !object;
    if (object)
        return object;
    object =
        order_is_solitary(order) ? serve_solitary(order) : lane_serve(lanes, order, BAND_PRIVATE);
    if (object)
        count_private(order->site, order->size, 1);
    return object;
}

bool lane_resize(const struct placement *placement, size_t size)
{
    if (!window_resize(placement, size))
        return false;
    if (!placement->window->view_count) {
        count_private(placement->site, placement->size, -1);
        count_private(placement->site, size, 1);
    }
    return true;
}

void lane_free(const struct placement *placement)
{
    if (!placement->window->view_count)
        count_private(placement->site, placement->size, -1);
    window_free(placement);
}

size_t lane_private_pages(uint32_t site)
{
    const struct lanes *lanes = lanes_of(site);
    return lanes ? lanes->private_pages : 0;
}

size_t lanes_private_pages(void)
{
    return LOAD(private_pages);
}
