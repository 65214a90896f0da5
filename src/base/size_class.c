#include "base/size_class.h"

uint8_t small_classes[SMALL_MAX / MIN_ALIGNMENT + 1];

void size_classes_start(void)
{
    size_t step = 0;
    for (unsigned index = 1; index < SMALL_CLASSES; index++)
        for (size_t last = size_class_limit(index) / MIN_ALIGNMENT; step <= last; step++)
            small_classes[step] = (uint8_t)index;
}
