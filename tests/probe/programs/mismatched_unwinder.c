// Stands for a libunwind that cannot make sense of the table that it is given.
int search(void) __asm__("_Ux86_64_dwarf_search_unwind_table");

int search(void)
{
    return -1;
}
