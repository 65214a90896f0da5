// The steps of the plugin. The driver chooses among them by putting an attribute on every function,
// which, unlike an option, is still there at link time.
#pragma once

#include <llvm/IR/Module.h>

namespace cling
{

inline constexpr llvm::StringLiteral sites_attribute = "cling-sites";
inline constexpr llvm::StringLiteral nullify_attribute = "cling-nullify";
inline constexpr llvm::StringLiteral context_attribute = "cling-context";

// Before optimisation: preserves what the later steps need to see.
void nullify_prepare(llvm::Function &function);
void calls_keep_apart(llvm::Function &function);

// After optimisation, in this order.
void copies_log(llvm::Function &function);
void stores_log(llvm::Function &function);
void arithmetic_repair(llvm::Function &function);
void frames_keep(llvm::ArrayRef<llvm::Function *> functions);

// After link-time optimisation.
void contexts_track(llvm::Module &module);

} // namespace cling
