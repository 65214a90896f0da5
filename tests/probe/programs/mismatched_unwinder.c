// Stands for a libunwind that cannot make sense of the table that it is given.
#ifdef __aarch64__
int search(void) __asm__("_Uaarch64_dwarf_search_unwind_table");
#else
int search(void) __asm__("_Ux86_64_dwarf_search_unwind_table");
#endif

int search(void)
{
    return -1;
}
