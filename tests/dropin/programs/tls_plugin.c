static _Thread_local char storage[1000];

// Returns how often this thread has called it.
int plugin_count(void)
{
    return ++storage[sizeof storage - 1];
}
