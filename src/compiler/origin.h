// What can be told about a pointer from where it came.
#pragma once

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Instructions.h>

namespace cling
{

inline bool is_plain_pointer(const llvm::Type *type)
{
    return type->isPtrOrPtrVectorTy() && type->getPointerAddressSpace() == 0 &&
           !llvm::isa<llvm::ScalableVectorType>(type);
}

// The type that a type-based alias tag names, or nothing.
inline llvm::StringRef tagged_type(const llvm::MDNode *tag)
{
    const auto *type = tag && tag->getNumOperands() >= 2
                           ? llvm::dyn_cast<llvm::MDNode>(tag->getOperand(1))
                           : nullptr;
    const auto *name = type ? llvm::dyn_cast<llvm::MDString>(type->getOperand(0)) : nullptr;
    return name ? name->getString() : "";
}

// False for the addresses of globals, functions and locals, and for constants.
inline bool may_point_into_heap(const llvm::Value *pointer)
{
    llvm::SmallVector<const llvm::Value *> origins;
    llvm::getUnderlyingObjects(pointer, origins);
    return llvm::any_of(origins, [](const llvm::Value *origin) {
        return !llvm::isa<llvm::Constant, llvm::AllocaInst>(origin);
    });
}

// The one value from which `pointer` is derived by arithmetic on every path, or null.
inline llvm::Value *sole_origin(const llvm::Value *pointer)
{
    llvm::SmallVector<const llvm::Value *> origins;
    llvm::getUnderlyingObjects(pointer, origins);
    if (origins.size() != 1 || origins[0]->getType() != pointer->getType())
        return nullptr;
    return const_cast<llvm::Value *>(origins[0]);
}

} // namespace cling
