# Position-independent code, thread-locals and unwind rules of i386.
	.globl exported
	.type exported, @function
exported:
	.cfi_startproc
	push %ebx
	.cfi_adjust_cfa_offset 4
	.cfi_offset %ebx, -8
	.cfi_register %eip, %ecx
	.cfi_undefined %xmm1
	.cfi_undefined %eflags
	call 1f
1:	pop %ebx
	addl $_GLOBAL_OFFSET_TABLE_ + (. - 1b), %ebx
	addl $_GLOBAL_OFFSET_TABLE_, %eax
	lea _GLOBAL_OFFSET_TABLE_(%ebx), %eax
	mov external@GOT(%ebx), %eax
	mov external@GOT, %eax
	add external@GOT(%ebx), %ecx
	mov external@GOT(%ebx), %ax
	push external@GOT(%ebx)
	call *external@GOT(%ebx)
	jmp *external@GOT
	lea local@GOTOFF + 4(%ebx), %eax
	mov .Ltable@GOTOFF(%ebx,%eax,4), %eax
	call external@PLT
	call exported@PLT
	call exported
	jmp exported
	jmp exported@PLT
	jz external@PLT
	jmp cold
	lea thread@tlsgd(,%ebx,1), %eax
	lea thread@tlsldm(%ebx), %eax
	lea thread@dtpoff(%eax), %edx
	mov thread@gotntpoff(%ebx), %eax
	mov thread@indntpoff, %eax
	sub thread@gottpoff(%ebx), %eax
	mov %gs:thread@ntpoff, %eax
	sub $thread@tpoff, %eax
	lea thread@tlsdesc(%ebx), %eax
	call *thread@tlscall(%eax)
	mov $external@SIZE, %eax
	.reloc ., R_386_NONE, external
	ret
	.cfi_endproc

# In Intel syntax, the registers that only 64-bit mode has are ordinary names.
	.intel_syntax noprefix
	mov eax, dword ptr r8
	call rax
	.att_syntax

	.section .text.cold, "ax"
cold:	jmp exported

	.data
local:	.long external + 3, local - ., external@GOT, external@PLT
.Ltable: .long 1b@GOTOFF, thread@dtpoff
	.dc.a local
