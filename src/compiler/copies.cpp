// Tells the library of each copy of a structure that may hold pointers. Which of its words are
// pointers is not known here, least of all in a union, so the library goes by its own records.
#include "origin.h"
#include "passes.h"
#include "runtime.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

using namespace llvm;

namespace cling
{
namespace
{

// Anything longer is mostly arrays, and looking at its words would take far longer than the copy.
constexpr uint64_t largest_structure = 512;

// Optimised code has an offset, a size and an alias tag for each field. A union or array is "char".
bool may_hold_pointer(const MemTransferInst &copy)
{
    const MDNode *fields = copy.getMetadata(LLVMContext::MD_tbaa_struct);
    if (!fields)
        return true;
    for (unsigned index = 0; index + 2 < fields->getNumOperands(); index += 3) {
        const auto *size = mdconst::extract<ConstantInt>(fields->getOperand(index + 1));
        const StringRef type = tagged_type(dyn_cast_or_null<MDNode>(fields->getOperand(index + 2)));
        if (size->uge(sizeof(void *)) && is_contained({"any pointer", "omnipotent char", ""}, type))
            return true;
    }
    return false;
}

bool needs_log(const MemTransferInst &copy)
{
    const auto *size = dyn_cast<ConstantInt>(copy.getLength());
    const auto *global = dyn_cast<GlobalVariable>(getUnderlyingObject(copy.getSource()));
    return size && size->uge(sizeof(void *)) && !size->uge(largest_structure + 1) &&
           copy.getDestAddressSpace() == 0 && copy.getSourceAddressSpace() == 0 &&
           std::max(copy.getDestAlign().valueOrOne(), copy.getSourceAlign().valueOrOne()) >=
               alignof(void *) &&
           !(global && global->isConstant()) && may_hold_pointer(copy);
}

} // namespace

void copies_log(Function &function)
{
    for (Instruction &instruction : make_early_inc_range(instructions(function))) {
        if (auto *copy = dyn_cast<MemTransferInst>(&instruction); copy && needs_log(*copy)) {
            IRBuilder<> builder(copy->getNextNode());
            builder.SetCurrentDebugLocation(copy->getDebugLoc());
            runtime_pointers_copied(builder, copy->getRawDest(), copy->getRawSource(),
                                    copy->getLength());
        }
    }
}

} // namespace cling
