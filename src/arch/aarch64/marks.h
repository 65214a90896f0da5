/* Every source is compiled with this ahead of it, assembly and libunwind's included. It marks the
 * object as fit for branch target identification (BTI), signed return addresses and the guarded
 * control stack (GCS). One module without the last takes that stack from the whole process, and
 * compilers that are older than it cannot know that their code is fit. */
#pragma once

/* NT_GNU_PROPERTY_TYPE_0, with the three bits of GNU_PROPERTY_AARCH64_FEATURE_1_AND. */
// clang-format off
#ifdef __ASSEMBLER__
    .pushsection .note.gnu.property, "a"
    .balign 8
    .long 4, 16, 5, 0x554e47, 0xc0000000, 4, 7, 0
    .popsection
#elif !defined(__ARM_FEATURE_GCS_DEFAULT) && !defined(__clang__)
__asm__(".pushsection .note.gnu.property, \"a\"\n"
        ".balign 8\n"
        ".long 4, 16, 5, 0x554e47, 0xc0000000, 4, 7, 0\n"
        ".popsection");
#endif
    // clang-format on
