// Emits the uses of the library that cling_compiler.h declares.
#pragma once

#include <llvm/IR/IRBuilder.h>

namespace cling
{

void runtime_add_note(llvm::Module &module, unsigned feature);

// Whether a function is one of those that the calls below lead to.
bool runtime_owns(const llvm::Function &function);

// Each takes pointers or 64-bit integers, and returns the type of its first argument.
void runtime_pointer_stored(llvm::IRBuilder<> &builder, llvm::Value *location, llvm::Value *value);
llvm::Value *runtime_pointer_address(llvm::IRBuilder<> &builder, llvm::Value *pointer);
llvm::Value *runtime_pointer_rebased(llvm::IRBuilder<> &builder, llvm::Value *moved,
                                     llvm::Value *base);

// The call counts as one that may free, because it too needs every earlier store to be logged.
void runtime_pointers_copied(llvm::IRBuilder<> &builder, llvm::Value *to, llvm::Value *from,
                             llvm::Value *size);

// The address of this thread's context word.
llvm::Value *runtime_context(llvm::IRBuilder<> &builder);

// Moves the builder into a new, cold block that runs only if `value`, or any lane of it, has its
// top bit set. The block rejoins at the builder's old position.
void runtime_if_top_bit(llvm::IRBuilder<> &builder, llvm::Value *value);

} // namespace cling
