	.text
	.file	"ld-temp.o"
	.section	.text.main,"ax",@progbits
	.globl	main
	.p2align	4, 0x90
	.type	main,@function
main:
	.cfi_startproc
	pushq	%rbp
	.cfi_def_cfa_offset 16
	pushq	%r15
	.cfi_def_cfa_offset 24
	pushq	%r14
	.cfi_def_cfa_offset 32
	pushq	%r13
	.cfi_def_cfa_offset 40
	pushq	%r12
	.cfi_def_cfa_offset 48
	pushq	%rbx
	.cfi_def_cfa_offset 56
	subq	$296, %rsp
	.cfi_def_cfa_offset 352
	.cfi_offset %rbx, -56
	.cfi_offset %r12, -48
	.cfi_offset %r13, -40
	.cfi_offset %r14, -32
	.cfi_offset %r15, -24
	.cfi_offset %rbp, -16
	movq	cling_context@GOTTPOFF(%rip), %r14
	cmpl	$2, %edi
	jne	.LBB0_1
	movq	8(%rsi), %rbx
	jmp	.LBB0_3
.LBB0_1:
	leaq	.L.str(%rip), %rbx
.LBB0_3:
	movq	%fs:(%r14), %r13
	leaq	.L.str.1(%rip), %rsi
	movq	%rbx, %rdi
	callq	strcmp@PLT
	testl	%eax, %eax
	je	.LBB0_4
	leaq	.L.str.2(%rip), %rsi
	movq	%rbx, %rdi
	callq	strcmp@PLT
	testl	%eax, %eax
	je	.LBB0_12
	leaq	.L.str.3(%rip), %rsi
	movq	%rbx, %rdi
	callq	strcmp@PLT
	movl	$2, %ebx
	testl	%eax, %eax
	jne	.LBB0_15
	xorps	%xmm0, %xmm0
	movaps	%xmm0, 272(%rsp)
	movaps	%xmm0, 256(%rsp)
	movaps	%xmm0, 240(%rsp)
	movaps	%xmm0, 224(%rsp)
	movaps	%xmm0, 208(%rsp)
	movaps	%xmm0, 192(%rsp)
	movaps	%xmm0, 176(%rsp)
	movaps	%xmm0, 160(%rsp)
	movq	$0, 288(%rsp)
	movaps	%xmm0, 128(%rsp)
	movaps	%xmm0, 112(%rsp)
	movaps	%xmm0, 96(%rsp)
	movaps	%xmm0, 80(%rsp)
	movaps	%xmm0, 64(%rsp)
	movaps	%xmm0, 48(%rsp)
	movaps	%xmm0, 32(%rsp)
	movaps	%xmm0, 16(%rsp)
	movq	$7, 144(%rsp)
	movabsq	$-556340696822054911, %r12
	leaq	1310719(%r12), %rax
	movq	%rax, %fs:(%r14)
	leaq	160(%rsp), %rdi
	movl	$128, %esi
	callq	cling_get_stats@PLT
	leaq	1376255(%r12), %rax
	movq	%rax, %fs:(%r14)
	leaq	extensions.cling_site_(%rip), %rsi
	movl	$10, %edi
	callq	cling_malloc_at@PLT
	movq	%rax, %rdi
	callq	free@PLT
	leaq	1441791(%r12), %rax
	movq	%rax, %fs:(%r14)
	leaq	extensions.cling_site_.6(%rip), %rdx
	movl	$2, %edi
	movl	$10, %esi
	callq	cling_calloc_at@PLT
	movq	%rax, %rdi
	callq	free@PLT
	leaq	1507327(%r12), %rax
	movq	%rax, %fs:(%r14)
	leaq	extensions.cling_site_.7(%rip), %rdx
	movl	$64, %edi
	movl	$64, %esi
	callq	cling_aligned_alloc_at@PLT
	movq	%rax, %rdi
	callq	free@PLT
	leaq	1572863(%r12), %rax
	movq	%rax, %fs:(%r14)
	leaq	extensions.cling_site_.8(%rip), %rdx
	xorl	%ebx, %ebx
	movl	$1048576, %esi
	xorl	%edi, %edi
	callq	cling_realloc_at@PLT
	movq	%rax, seen(%rip)
	leaq	seen(%rip), %rdi
	movq	%rax, %rsi
	callq	*cling_pointer_stored@GOTPCREL(%rip)
	leaq	1638399(%r12), %rax
	movq	%rax, %fs:(%r14)
	leaq	16(%rsp), %rdi
	movl	$128, %esi
	callq	cling_get_stats@PLT
	leaq	1703935(%r12), %rax
	movq	%rax, %fs:(%r14)
	callq	cling_version@PLT
	movl	72(%rsp), %edx
	movl	80(%rsp), %ecx
	subl	216(%rsp), %edx
	subl	224(%rsp), %ecx
	movl	88(%rsp), %r8d
	subl	232(%rsp), %r8d
	movsbl	(%rax), %esi
	movl	104(%rsp), %r9d
	subl	248(%rsp), %r9d
	sarl	$20, %r9d
	movl	144(%rsp), %eax
	addq	$1769471, %r12
	movq	%r12, %fs:(%r14)
	movl	%eax, (%rsp)
	leaq	.L.str.9(%rip), %rdi
	xorl	%eax, %eax
	callq	printf@PLT
	jmp	.LBB0_15
.LBB0_4:
	movq	%r13, 8(%rsp)
	movabsq	$-556340696822054911, %rax
	xorl	%ebp, %ebp
	leaq	paths.one(%rip), %r12
	leaq	65535(%rax), %r15
	leaq	paths.other(%rip), %r13
	leaq	131071(%rax), %rbx
	.p2align	4, 0x90
.LBB0_5:
	leaq	(%r12,%rbp), %rdi
	movq	%r15, %fs:(%r14)
	callq	level6
	movq	%r13, %rdi
	addq	%rbp, %rdi
	movq	%rbx, %fs:(%r14)
	callq	level6
	addq	$8, %rbp
	cmpq	$8000, %rbp
	jne	.LBB0_5
	xorl	%edx, %edx
	movl	$1, %eax
	movq	paths.one(%rip), %rcx
	xorl	%esi, %esi
	jmp	.LBB0_7
	.p2align	4, 0x90
.LBB0_9:
	movb	%r8b, %dil
	orl	%edi, %esi
	movzbl	%r9b, %edi
	orl	%edi, %edx
	incq	%rax
	cmpq	$1000, %rax
	je	.LBB0_10
.LBB0_7:
	movq	%rcx, %r8
	movq	(%r12,%rax,8), %rcx
	xorl	%edi, %edi
	cmpq	%r8, %rcx
	sete	%r8b
	movb	$1, %r9b
	cmpq	(%r13,%rax,8), %rcx
	je	.LBB0_9
	cmpq	-8(%r13,%rax,8), %rcx
	sete	%r9b
	jmp	.LBB0_9
.LBB0_10:
	movabsq	$-556340696822054911, %rax
	addq	$983039, %rax
	movq	%rax, %fs:(%r14)
	leaq	.L.str.4(%rip), %rdi
	xorl	%ebx, %ebx
	xorl	%eax, %eax
	callq	printf@PLT
	movq	8(%rsp), %r13
	jmp	.LBB0_15
.LBB0_12:
	movabsq	$-556340696822054911, %r12
	leaq	1048575(%r12), %rax
	movq	%rax, %fs:(%r14)
	leaq	.L.str.5(%rip), %rdi
	callq	strdup@PLT
	movq	%rax, %rbx
	movq	%rax, start(%rip)
	leaq	start(%rip), %rdi
	movq	cling_pointer_stored@GOTPCREL(%rip), %r15
	movq	%rax, %rsi
	callq	*%r15
	addq	$2, %rbx
	movq	%rbx, cursor(%rip)
	leaq	cursor(%rip), %rdi
	movq	%rbx, %rsi
	callq	*%r15
	movq	%r12, %fs:(%r14)
	callq	grow
	movq	cursor(%rip), %rdi
	leaq	1114111(%r12), %rax
	movq	%rax, %fs:(%r14)
	callq	puts@PLT
	movq	stdout@GOTPCREL(%rip), %rbx
	movq	(%rbx), %rdi
	leaq	1179647(%r12), %rax
	movq	%rax, %fs:(%r14)
	callq	fflush@PLT
	movq	start(%rip), %rdi
	callq	free@PLT
	movq	cursor(%rip), %rax
	movsbl	(%rax), %edi
	movq	(%rbx), %rsi
	addq	$1245183, %r12
	movq	%r12, %fs:(%r14)
	callq	putc@PLT
	xorl	%ebx, %ebx
.LBB0_15:
	movq	%r13, %fs:(%r14)
	movl	%ebx, %eax
	addq	$296, %rsp
	.cfi_def_cfa_offset 56
	popq	%rbx
	.cfi_def_cfa_offset 48
	popq	%r12
	.cfi_def_cfa_offset 40
	popq	%r13
	.cfi_def_cfa_offset 32
	popq	%r14
	.cfi_def_cfa_offset 24
	popq	%r15
	.cfi_def_cfa_offset 16
	popq	%rbp
	.cfi_def_cfa_offset 8
	retq
.Lfunc_end0:
	.size	main, .Lfunc_end0-main
	.cfi_endproc
	.section	.text.level6,"ax",@progbits
	.p2align	4, 0x90
	.type	level6,@function
level6:
	.cfi_startproc
	pushq	%rax
	.cfi_def_cfa_offset 16
	movq	cling_context@GOTTPOFF(%rip), %rax
	addq	$131072, %fs:(%rax)
	callq	level5
	movq	$0, seen(%rip)
	popq	%rax
	.cfi_def_cfa_offset 8
	retq
.Lfunc_end1:
	.size	level6, .Lfunc_end1-level6
	.cfi_endproc
	.section	.text.grow,"ax",@progbits
	.p2align	4, 0x90
	.type	grow,@function
grow:
	.cfi_startproc
	pushq	%r15
	.cfi_def_cfa_offset 16
	pushq	%r14
	.cfi_def_cfa_offset 24
	pushq	%rbx
	.cfi_def_cfa_offset 32
	.cfi_offset %rbx, -32
	.cfi_offset %r14, -24
	.cfi_offset %r15, -16
	movq	cling_context@GOTTPOFF(%rip), %rax
	movq	start(%rip), %r14
	leaq	start(%rip), %r15
	addq	$1835010, %fs:(%rax)
	movl	$100000, %esi
	movq	%r14, %rdi
	callq	realloc@PLT
	movq	%rax, %rbx
	movq	%rax, start(%rip)
	movq	%r15, %rdi
	movq	%rax, %rsi
	callq	*cling_pointer_stored@GOTPCREL(%rip)
	testq	%rbx, %rbx
	js	.LBB2_1
	testq	%r14, %r14
	js	.LBB2_3
.LBB2_4:
	subq	%r14, %rbx
	movq	cursor(%rip), %rsi
	addq	%rsi, %rbx
	js	.LBB2_5
.LBB2_6:
	movq	%rbx, cursor(%rip)
	testq	%rsi, %rsi
	js	.LBB2_8
	popq	%rbx
	.cfi_def_cfa_offset 24
	popq	%r14
	.cfi_def_cfa_offset 16
	popq	%r15
	.cfi_def_cfa_offset 8
	retq
.LBB2_1:
	.cfi_def_cfa_offset 32
	movq	%rbx, %rdi
	callq	cling_pointer_address.cold
	movq	%rax, %rbx
	testq	%r14, %r14
	jns	.LBB2_4
.LBB2_3:
	movq	%r14, %rdi
	callq	cling_pointer_address.cold
	movq	%rax, %r14
	jmp	.LBB2_4
.LBB2_5:
	movq	%rbx, %rdi
	callq	cling_pointer_rebased.cold
	movq	%rax, %rbx
	jmp	.LBB2_6
.LBB2_8:
	leaq	cursor(%rip), %rdi
	movq	%rbx, %rsi
	popq	%rbx
	.cfi_def_cfa_offset 24
	popq	%r14
	.cfi_def_cfa_offset 16
	popq	%r15
	.cfi_def_cfa_offset 8
	jmpq	*cling_pointer_stored@GOTPCREL(%rip)
.Lfunc_end2:
	.size	grow, .Lfunc_end2-grow
	.cfi_endproc
	.section	.text.unlikely.cling_pointer_address.cold,"ax",@progbits
	.p2align	4, 0x90
	.type	cling_pointer_address.cold,@function
cling_pointer_address.cold:
	.cfi_startproc
	pushq	%r10
	.cfi_def_cfa_offset 16
	pushq	%r9
	.cfi_def_cfa_offset 24
	pushq	%r8
	.cfi_def_cfa_offset 32
	pushq	%rdi
	.cfi_def_cfa_offset 40
	pushq	%rsi
	.cfi_def_cfa_offset 48
	pushq	%rdx
	.cfi_def_cfa_offset 56
	pushq	%rcx
	.cfi_def_cfa_offset 64
	.cfi_offset %rcx, -64
	.cfi_offset %rdx, -56
	.cfi_offset %rsi, -48
	.cfi_offset %rdi, -40
	.cfi_offset %r8, -32
	.cfi_offset %r9, -24
	.cfi_offset %r10, -16
	callq	*cling_pointer_address@GOTPCREL(%rip)
	popq	%rcx
	.cfi_def_cfa_offset 56
	popq	%rdx
	.cfi_def_cfa_offset 48
	popq	%rsi
	.cfi_def_cfa_offset 40
	popq	%rdi
	.cfi_def_cfa_offset 32
	popq	%r8
	.cfi_def_cfa_offset 24
	popq	%r9
	.cfi_def_cfa_offset 16
	popq	%r10
	.cfi_def_cfa_offset 8
	retq
.Lfunc_end3:
	.size	cling_pointer_address.cold, .Lfunc_end3-cling_pointer_address.cold
	.cfi_endproc
	.section	.text.unlikely.cling_pointer_rebased.cold,"ax",@progbits
	.p2align	4, 0x90
	.type	cling_pointer_rebased.cold,@function
cling_pointer_rebased.cold:
	.cfi_startproc
	pushq	%r10
	.cfi_def_cfa_offset 16
	pushq	%r9
	.cfi_def_cfa_offset 24
	pushq	%r8
	.cfi_def_cfa_offset 32
	pushq	%rdi
	.cfi_def_cfa_offset 40
	pushq	%rsi
	.cfi_def_cfa_offset 48
	pushq	%rdx
	.cfi_def_cfa_offset 56
	pushq	%rcx
	.cfi_def_cfa_offset 64
	.cfi_offset %rcx, -64
	.cfi_offset %rdx, -56
	.cfi_offset %rsi, -48
	.cfi_offset %rdi, -40
	.cfi_offset %r8, -32
	.cfi_offset %r9, -24
	.cfi_offset %r10, -16
	callq	*cling_pointer_rebased@GOTPCREL(%rip)
	popq	%rcx
	.cfi_def_cfa_offset 56
	popq	%rdx
	.cfi_def_cfa_offset 48
	popq	%rsi
	.cfi_def_cfa_offset 40
	popq	%rdi
	.cfi_def_cfa_offset 32
	popq	%r8
	.cfi_def_cfa_offset 24
	popq	%r9
	.cfi_def_cfa_offset 16
	popq	%r10
	.cfi_def_cfa_offset 8
	retq
.Lfunc_end4:
	.size	cling_pointer_rebased.cold, .Lfunc_end4-cling_pointer_rebased.cold
	.cfi_endproc
	.section	.text.level5,"ax",@progbits
	.p2align	4, 0x90
	.type	level5,@function
level5:
	.cfi_startproc
	pushq	%rax
	.cfi_def_cfa_offset 16
	movq	cling_context@GOTTPOFF(%rip), %rax
	addq	$131072, %fs:(%rax)
	callq	level4
	movq	$0, seen(%rip)
	popq	%rax
	.cfi_def_cfa_offset 8
	retq
.Lfunc_end5:
	.size	level5, .Lfunc_end5-level5
	.cfi_endproc
	.section	.text.level4,"ax",@progbits
	.p2align	4, 0x90
	.type	level4,@function
level4:
	.cfi_startproc
	pushq	%rax
	.cfi_def_cfa_offset 16
	movq	cling_context@GOTTPOFF(%rip), %rax
	addq	$131072, %fs:(%rax)
	callq	level3
	movq	$0, seen(%rip)
	popq	%rax
	.cfi_def_cfa_offset 8
	retq
.Lfunc_end6:
	.size	level4, .Lfunc_end6-level4
	.cfi_endproc
	.section	.text.level3,"ax",@progbits
	.p2align	4, 0x90
	.type	level3,@function
level3:
	.cfi_startproc
	pushq	%rax
	.cfi_def_cfa_offset 16
	movq	cling_context@GOTTPOFF(%rip), %rax
	addq	$131072, %fs:(%rax)
	callq	level2
	movq	$0, seen(%rip)
	popq	%rax
	.cfi_def_cfa_offset 8
	retq
.Lfunc_end7:
	.size	level3, .Lfunc_end7-level3
	.cfi_endproc
	.section	.text.level2,"ax",@progbits
	.p2align	4, 0x90
	.type	level2,@function
level2:
	.cfi_startproc
	pushq	%rax
	.cfi_def_cfa_offset 16
	movq	cling_context@GOTTPOFF(%rip), %rax
	addq	$131072, %fs:(%rax)
	callq	level1
	movq	$0, seen(%rip)
	popq	%rax
	.cfi_def_cfa_offset 8
	retq
.Lfunc_end8:
	.size	level2, .Lfunc_end8-level2
	.cfi_endproc
	.section	.text.level1,"ax",@progbits
	.p2align	4, 0x90
	.type	level1,@function
level1:
	.cfi_startproc
	pushq	%rbx
	.cfi_def_cfa_offset 16
	.cfi_offset %rbx, -16
	movq	%rdi, %rbx
	movq	cling_context@GOTTPOFF(%rip), %rax
	addq	$131072, %fs:(%rax)
	callq	allocate_and_free
	movq	%rax, (%rbx)
	movq	$0, seen(%rip)
	popq	%rbx
	.cfi_def_cfa_offset 8
	retq
.Lfunc_end9:
	.size	level1, .Lfunc_end9-level1
	.cfi_endproc
	.section	.text.allocate_and_free,"ax",@progbits
	.p2align	4, 0x90
	.type	allocate_and_free,@function
allocate_and_free:
	.cfi_startproc
	pushq	%rbx
	.cfi_def_cfa_offset 16
	.cfi_offset %rbx, -16
	movq	cling_context@GOTTPOFF(%rip), %rax
	addq	$1048578, %fs:(%rax)
	movl	$48, %edi
	callq	malloc@PLT
	movq	%rax, %rbx
	movq	%rax, seen(%rip)
	leaq	seen(%rip), %rdi
	movq	%rax, %rsi
	callq	*cling_pointer_stored@GOTPCREL(%rip)
	movq	%rbx, %rdi
	callq	free@PLT
	movq	%rbx, %rax
	popq	%rbx
	.cfi_def_cfa_offset 8
	retq
.Lfunc_end10:
	.size	allocate_and_free, .Lfunc_end10-allocate_and_free
	.cfi_endproc
	.type	.L.str,@object
	.section	.rodata.str1.1,"aMS",@progbits,1
.L.str:
	.zero	1
	.size	.L.str, 1
	.type	.L.str.1,@object
.L.str.1:
	.asciz	"paths"
	.size	.L.str.1, 6
	.type	.L.str.2,@object
.L.str.2:
	.asciz	"dangle"
	.size	.L.str.2, 7
	.type	.L.str.3,@object
.L.str.3:
	.asciz	"extensions"
	.size	.L.str.3, 11
	.type	start,@object
	.section	.bss.start,"aw",@nobits
	.p2align	3, 0x0
start:
	.quad	0
	.size	start, 8
	.type	cursor,@object
	.section	.bss.cursor,"aw",@nobits
	.p2align	3, 0x0
cursor:
	.quad	0
	.size	cursor, 8
	.type	seen,@object
	.section	.bss.seen,"aw",@nobits
	.p2align	3, 0x0
seen:
	.quad	0
	.size	seen, 8
	.type	paths.one,@object
	.section	.bss.paths.one,"aw",@nobits
	.p2align	4, 0x0
paths.one:
	.zero	8000
	.size	paths.one, 8000
	.type	paths.other,@object
	.section	.bss.paths.other,"aw",@nobits
	.p2align	4, 0x0
paths.other:
	.zero	8000
	.size	paths.other, 8000
	.type	.L.str.4,@object
	.section	.rodata.str1.1,"aMS",@progbits,1
.L.str.4:
	.asciz	"reused=%d shared=%d\n"
	.size	.L.str.4, 21
	.type	.L.str.5,@object
.L.str.5:
	.asciz	"released"
	.size	.L.str.5, 9
	.type	extensions.cling_site_,@object
	.section	.bss.extensions.cling_site_,"aw",@nobits
extensions.cling_site_:
	.byte	0
	.size	extensions.cling_site_, 1
	.type	extensions.cling_site_.6,@object
	.section	.bss.extensions.cling_site_.6,"aw",@nobits
extensions.cling_site_.6:
	.byte	0
	.size	extensions.cling_site_.6, 1
	.type	extensions.cling_site_.7,@object
	.section	.bss.extensions.cling_site_.7,"aw",@nobits
extensions.cling_site_.7:
	.byte	0
	.size	extensions.cling_site_.7, 1
	.type	extensions.cling_site_.8,@object
	.section	.bss.extensions.cling_site_.8,"aw",@nobits
extensions.cling_site_.8:
	.byte	0
	.size	extensions.cling_site_.8, 1
	.type	.L.str.9,@object
	.section	.rodata.str1.1,"aMS",@progbits,1
.L.str.9:
	.asciz	"major=%c small=%d large=%d freed=%d live_mib=%d after=%d\n"
	.size	.L.str.9, 58
	.type	.Lcling.note,@object
	.section	.note.cling,"a",@note
	.p2align	2, 0x0
.Lcling.note:
	.long	6
	.long	4
	.long	1
	.asciz	"Cling\000\000"
	.long	1
	.size	.Lcling.note, 24
	.type	.Lcling.note.1,@object
	.p2align	2, 0x0
.Lcling.note.1:
	.long	6
	.long	4
	.long	2
	.asciz	"Cling\000\000"
	.long	1
	.size	.Lcling.note.1, 24
	.section	".note.GNU-stack","",@progbits
