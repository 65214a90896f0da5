// Names no allocation function itself, so --as-needed sees no use for an allocator.
void plugin_allocate(void **object);

int main(void)
{
    void *object;
    for (int i = 0; i < 1000; i++)
        plugin_allocate(&object);
    return !object;
}
