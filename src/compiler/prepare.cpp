// Changes to unoptimised code that keep the optimiser from hiding what the later steps look for.
#include "passes.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>

using namespace llvm;

namespace cling
{
namespace
{

// Clang carries out an atomic operation on a pointer as one on an integer, which it gets by a cast
// or through a temporary.
bool is_disguised_pointer(const Value *value)
{
    if (!value->getType()->isIntegerTy(64))
        return false;
    if (isa<PtrToIntInst>(value))
        return true;
    const auto *load = dyn_cast<LoadInst>(value);
    const auto *temporary = load ? dyn_cast<AllocaInst>(load->getPointerOperand()) : nullptr;
    return temporary && temporary->getAllocatedType()->isPointerTy();
}

Value *as_pointer(IRBuilder<> &builder, Value *value)
{
    return builder.CreateIntToPtr(value, builder.getPtrTy());
}

void retype_exchange(AtomicRMWInst &old)
{
    IRBuilder<> builder(&old);
    AtomicRMWInst *exchange = builder.CreateAtomicRMW(
        AtomicRMWInst::Xchg, old.getPointerOperand(), as_pointer(builder, old.getValOperand()),
        old.getAlign(), old.getOrdering(), old.getSyncScopeID());
    exchange->setVolatile(old.isVolatile());
    old.replaceAllUsesWith(builder.CreatePtrToInt(exchange, old.getType()));
    old.eraseFromParent();
}

void retype_compare_exchange(AtomicCmpXchgInst &old)
{
    IRBuilder<> builder(&old);
    AtomicCmpXchgInst *exchange = builder.CreateAtomicCmpXchg(
        old.getPointerOperand(), as_pointer(builder, old.getCompareOperand()),
        as_pointer(builder, old.getNewValOperand()), old.getAlign(), old.getSuccessOrdering(),
        old.getFailureOrdering(), old.getSyncScopeID());
    exchange->setVolatile(old.isVolatile());
    exchange->setWeak(old.isWeak());

    Value *found =
        builder.CreatePtrToInt(builder.CreateExtractValue(exchange, 0), builder.getInt64Ty());
    Value *result = builder.CreateInsertValue(PoisonValue::get(old.getType()), found, 0);
    result = builder.CreateInsertValue(result, builder.CreateExtractValue(exchange, 1), 1);
    old.replaceAllUsesWith(result);
    old.eraseFromParent();
}

void retype_atomic(Instruction &instruction)
{
    if (auto *store = dyn_cast<StoreInst>(&instruction)) {
        if (is_disguised_pointer(store->getValueOperand())) {
            IRBuilder<> builder(store);
            store->setOperand(0, as_pointer(builder, store->getValueOperand()));
        }
    } else if (auto *update = dyn_cast<AtomicRMWInst>(&instruction)) {
        if (update->getOperation() == AtomicRMWInst::Xchg &&
            is_disguised_pointer(update->getValOperand()))
            retype_exchange(*update);
    } else if (auto *exchange = dyn_cast<AtomicCmpXchgInst>(&instruction)) {
        if (is_disguised_pointer(exchange->getNewValOperand()))
            retype_compare_exchange(*exchange);
    }
}

// The optimiser knows that these write to nothing but their argument, and so would keep using its
// copy of a pointer that they have since invalidated in memory.
void make_release_opaque(CallBase &call)
{
    Function *callee = call.getCalledFunction();
    if (callee && callee->isDeclaration() &&
        is_contained({"free", "realloc", "reallocarray"}, callee->getName()))
        callee->addFnAttr(Attribute::NoBuiltin);
}

} // namespace

void nullify_prepare(Function &function)
{
    for (Instruction &instruction : make_early_inc_range(instructions(function))) {
        if (auto *call = dyn_cast<CallBase>(&instruction))
            make_release_opaque(*call);
        else if (instruction.isAtomic())
            retype_atomic(instruction);
    }
}

} // namespace cling
