// Built twice: as a plugin's own copy of a system library, and as that plugin.
int newer_function(void);

#ifdef PLUGIN
int (*const needed)(void) = newer_function;
#else
int newer_function(void)
{
    return 0;
}
#endif
