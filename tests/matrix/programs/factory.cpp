// A textbook factory. Its classes have one size, so Clang calls `new` once, before the test.
#include "shape.h"

#include <memory>

namespace
{

struct Record {
    virtual ~Record() = default;
};

struct Account : Record {
    long fields[5];
};

struct Session : Record {
    void *fields[5];
};

OUT_OF_LINE std::unique_ptr<Record> record_of_type(int type)
{
    if (type == 0)
        return std::make_unique<Account>();
    return std::make_unique<Session>();
}

void *make(size_t, int type)
{
    return record_of_type(type).release();
}

void destroy(void *record)
{
    delete static_cast<Record *>(record);
}

} // namespace

REGISTER_SHAPE(factory, make, make, destroy, nullptr);
