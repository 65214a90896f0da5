/* Needs no C library, so it can be built for any loader or word size. It is never run. */
void _start(void) // NOLINT(bugprone-reserved-identifier)
{
    __builtin_trap();
}
