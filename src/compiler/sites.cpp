// Keeps the return addresses that tell one type's allocations from another's.
#include "passes.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

using namespace llvm;

namespace cling
{
namespace
{

// The callee may be in another file, so any call whose result has room for an address counts.
bool may_allocate(const CallInst &call)
{
    const Type *result = call.getType();
    const Function *callee = call.getCalledFunction();
    return !isa<IntrinsicInst>(call) &&
           (result->isPointerTy() || result->isIntegerTy(64) || result->isStructTy() ||
            (callee && callee->getName() == "posix_memalign"));
}

bool only_returns(const Instruction *next)
{
    for (; !next->isTerminator(); next = next->getNextNode())
        if (next->mayHaveSideEffects() && !isAssumeLikeIntrinsic(next))
            return false;
    return isa<ReturnInst>(next) || next->getNumSuccessors() == 1;
}

bool may_become_jump(const CallInst &call)
{
    const BasicBlock *block = call.getParent(), *next = block->getSingleSuccessor();
    return call.isTailCall() && only_returns(call.getNextNode()) &&
           (!next || (isa<ReturnInst>(next->getTerminator()) && only_returns(&next->front())));
}

// A program may loop by tail calls, and would overflow its stack if they kept their frames. A chain
// of them may go on for ever if it comes back to a function, or goes through a pointer to a
// function of the caller's own signature, as an interpreter's handlers do.
class Chains
{
  public:
    bool may_loop(const CallInst &call)
    {
        if (!may_become_jump(call))
            return false;
        if (const Function *callee = call.getCalledFunction())
            return may_loop(*callee);
        return call.getFunctionType() == call.getFunction()->getFunctionType();
    }

  private:
    bool may_loop(const Function &function)
    {
        // A function that is met again while it is being searched is in a cycle.
        if (auto [known, is_new] = verdicts.try_emplace(&function, true); !is_new)
            return known->second;
        const bool verdict = any_of(instructions(function), [&](const Instruction &instruction) {
            const auto *call = dyn_cast<CallInst>(&instruction);
            return call && may_loop(*call);
        });
        return verdicts[&function] = verdict;
    }

    DenseMap<const Function *, bool> verdicts;
};

} // namespace

// Any call may lead to malloc, and two that the optimiser folded into one would be one site or
// path.
void calls_keep_apart(Function &function)
{
    for (Instruction &instruction : instructions(function))
        if (auto *call = dyn_cast<CallBase>(&instruction))
            if (call->getIntrinsicID() == Intrinsic::not_intrinsic && !call->doesNotReturn())
                call->addFnAttr(Attribute::NoMerge);
}

// A constructor that jumps to its allocator leaves no return address of its own.
void frames_keep(ArrayRef<Function *> functions)
{
    Chains chains;
    for (Function *function : functions)
        for (Instruction &instruction : instructions(*function))
            if (auto *call = dyn_cast<CallInst>(&instruction))
                if (may_allocate(*call) && !call->isMustTailCall() && !chains.may_loop(*call))
                    call->setTailCallKind(CallInst::TCK_NoTail);
}

} // namespace cling
