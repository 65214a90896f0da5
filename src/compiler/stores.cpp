// Tells the library of every store of a pointer, apart from those that it can do without.
#include "origin.h"
#include "passes.h"
#include "runtime.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/LoopUtils.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

using namespace llvm;

namespace cling
{
namespace
{

// How many instructions are searched for the end of a stored pointer.
constexpr unsigned look_ahead = 200;

// The optimiser copies a structure of one pointer, such as std::unique_ptr, as an integer. Its
// type-based alias tag still tells what it is.
bool is_tagged_as_pointer(const StoreInst &store)
{
    return store.getValueOperand()->getType()->isIntOrIntVectorTy(64) &&
           tagged_type(store.getMetadata(LLVMContext::MD_tbaa)) == "any pointer";
}

bool contains_pointer(const Type *type)
{
    return is_plain_pointer(type) ||
           (type->isAggregateType() && any_of(type->subtypes(), contains_pointer));
}

bool needs_log(const StoreInst &store)
{
    const Value *value = store.getValueOperand();
    if (store.getPointerAddressSpace() != 0 || isa<Constant>(value))
        return false;
    if (value->getType()->isPointerTy())
        return is_plain_pointer(value->getType()) && may_point_into_heap(value);
    return contains_pointer(value->getType()) || is_tagged_as_pointer(store);
}

Value *at_offset(IRBuilder<> &builder, Value *location, uint64_t offset)
{
    return offset ? builder.CreatePtrAdd(location, builder.getInt64(offset)) : location;
}

// `locations` is one address, or a vector with one for each lane. `mask` may be null.
void log_lanes(IRBuilder<> &builder, Value *locations, Value *vector, Value *mask = nullptr)
{
    if (mask)
        vector = builder.CreateSelect(mask, vector, Constant::getNullValue(vector->getType()));
    const unsigned lanes = cast<FixedVectorType>(vector->getType())->getNumElements();
    for (unsigned lane = 0; lane < lanes; lane++) {
        const Value *known = findScalarElement(vector, lane);
        if (known && !may_point_into_heap(known))
            continue;
        Value *location = locations->getType()->isVectorTy()
                              ? builder.CreateExtractElement(locations, lane)
                              : at_offset(builder, locations, lane * sizeof(uint64_t));
        runtime_pointer_stored(builder, location, builder.CreateExtractElement(vector, lane));
    }
}

void log_value(IRBuilder<> &builder, Value *location, Value *value)
{
    Type *type = value->getType();
    if (type->isVectorTy())
        return log_lanes(builder, location, value);
    if (!type->isAggregateType())
        return runtime_pointer_stored(builder, location, value);

    const unsigned count =
        type->isStructTy() ? type->getStructNumElements() : type->getArrayNumElements();
    for (unsigned index = 0; index < count; index++)
        if (contains_pointer(ExtractValueInst::getIndexedType(type, index)))
            log_value(builder, builder.CreateConstGEP2_32(type, location, 0, index),
                      builder.CreateExtractValue(value, index));
}

// An atomic store may hand the object to a thread that frees it at once, so its log comes first.
void log_atomic(Instruction &atomic, Value *location, Value *value)
{
    if (is_plain_pointer(value->getType()) && is_plain_pointer(location->getType()) &&
        may_point_into_heap(value)) {
        IRBuilder<> builder(&atomic);
        runtime_pointer_stored(builder, location, value);
    }
}

void log_masked(IntrinsicInst &store)
{
    Value *vector = store.getArgOperand(0), *locations = store.getArgOperand(1);
    if (is_plain_pointer(vector->getType()) && is_plain_pointer(locations->getType())) {
        IRBuilder<> builder(store.getNextNode());
        log_lanes(builder, locations, vector, store.getArgOperand(3));
    }
}

// Whether `other` might put a different pointer at `location`, or free the one that is there.
bool may_disturb(const Instruction &other, const Value *location)
{
    const auto *store = dyn_cast<StoreInst>(&other);
    if (!store)
        return other.mayWriteToMemory();
    if (!needs_log(*store))
        return false;
    const DataLayout &layout = other.getDataLayout();
    int64_t here = 0, there = 0;
    return !store->getValueOperand()->getType()->isPointerTy() ||
           GetPointerBaseWithConstantOffset(location, here, layout) !=
               GetPointerBaseWithConstantOffset(store->getPointerOperand(), there, layout) ||
           here == there;
}

// If the store only moves the pointer that is at its location, returns the load of that pointer.
// The location is then in the object's log already.
LoadInst *moved_pointer(StoreInst &store)
{
    auto *load = dyn_cast<LoadInst>(getUnderlyingObject(store.getValueOperand()));
    if (!load || load->getPointerOperand() != store.getPointerOperand() ||
        load->getParent() != store.getParent() || load == store.getValueOperand() ||
        !load->getType()->isPointerTy())
        return nullptr;
    for (const Instruction *next = load->getNextNode(); next != &store; next = next->getNextNode())
        if (may_disturb(*next, store.getPointerOperand()))
            return nullptr;
    return load;
}

// Also true of a call that might not return, and of what could let another thread free.
bool may_free(const Instruction &instruction)
{
    if (instruction.isAtomic() || instruction.isVolatile())
        return true;
    const auto *call = dyn_cast<CallBase>(&instruction);
    if (!call)
        return false;
    const bool is_quiet = call->hasFnAttr(Attribute::NoSync) || isa<MemIntrinsic>(call) ||
                          call->onlyAccessesArgMemory() || call->onlyReadsMemory();
    return !isa<CallInst>(call) || !call->hasFnAttr(Attribute::NoFree) || !is_quiet ||
           !call->doesNotThrow() || !call->willReturn();
}

bool may_free(const Loop &loop)
{
    return any_of(loop.blocks(), [](const BasicBlock *block) {
        return any_of(*block, [](const Instruction &instruction) { return may_free(instruction); });
    });
}

// Whether on every path from the store its location is overwritten, or is a local that ends, before
// anything can be freed. `moves` are the loads and stores that count on an earlier record.
bool is_gone_before_free(const StoreInst &store, const SmallPtrSetImpl<const Instruction *> &moves)
{
    const Value *location = store.getPointerOperand();
    const auto *local = dyn_cast<AllocaInst>(getUnderlyingObject(location));
    const auto ends_it = [&](const Instruction &next) {
        if (const auto *other = dyn_cast<StoreInst>(&next))
            return other->getPointerOperand() == location && other->isSimple() &&
                   other->getValueOperand()->getType() == store.getValueOperand()->getType();
        const auto *marker = dyn_cast<IntrinsicInst>(&next);
        return local && (isa<ReturnInst>(next) ||
                         (marker && marker->getIntrinsicID() == Intrinsic::lifetime_end &&
                          marker->getArgOperand(1) == local));
    };

    SmallVector<const Instruction *> ahead{store.getNextNode()};
    SmallPtrSet<const BasicBlock *, 8> seen;
    for (unsigned steps = 0; !ahead.empty();) {
        const Instruction &next = *ahead.pop_back_val();
        steps += !next.isDebugOrPseudoInst();
        // Where the location is worked out anew, it may be another.
        if (steps > look_ahead || &next == location || moves.contains(&next) || may_free(next))
            return false;
        if (ends_it(next))
            continue;
        if (!next.isTerminator())
            ahead.push_back(next.getNextNode());
        else if (next.getNumSuccessors() == 0)
            return false;
        else
            for (const BasicBlock *block : successors(&next))
                if (seen.insert(block).second)
                    ahead.push_back(&block->front());
    }
    return true;
}

// Moves the logging of a location that a loop keeps writing to the loop's exits.
class Hoister
{
  public:
    explicit Hoister(Function &function) : dominators(function), loops(dominators)
    {
    }

    bool take(StoreInst &store)
    {
        if (!store.getValueOperand()->getType()->isPointerTy())
            return false;
        Loop *outermost = nullptr;
        for (Loop *loop = loops.getLoopFor(store.getParent());
             loop && loop->isLoopInvariant(store.getPointerOperand()) && is_suitable(*loop);
             loop = loop->getParentLoop())
            outermost = loop;
        if (outermost)
            groups[{outermost, store.getPointerOperand()}].push_back(&store);
        return outermost != nullptr;
    }

    void apply()
    {
        SmallVector<AllocaInst *> variables;
        for (auto &[key, stores] : groups)
            variables.push_back(log_at_exits(*key.first, key.second, stores));
        if (!variables.empty())
            PromoteMemToReg(variables, dominators);
    }

  private:
    DominatorTree dominators;
    LoopInfo loops;
    DenseMap<Loop *, bool> suitable;
    MapVector<std::pair<Loop *, Value *>, SmallVector<StoreInst *>> groups;

    bool is_suitable(Loop &loop)
    {
        const auto [entry, is_new] = suitable.try_emplace(&loop, false);
        if (is_new && !may_free(loop)) {
            formDedicatedExitBlocks(&loop, &dominators, &loops, nullptr, false);
            entry->second = loop.hasDedicatedExits() && !loop.hasNoExitBlocks();
        }
        return entry->second;
    }

    // The stores may be conditional, so a variable holds the last pointer stored, or null.
    static AllocaInst *log_at_exits(Loop &loop, Value *location, ArrayRef<StoreInst *> stores)
    {
        BasicBlock &entry = loop.getHeader()->getParent()->getEntryBlock();
        IRBuilder<> builder(&entry, entry.begin());
        Constant *null = ConstantPointerNull::get(builder.getPtrTy());
        AllocaInst *last = builder.CreateAlloca(builder.getPtrTy());
        builder.CreateStore(null, last);
        for (StoreInst *store : stores)
            IRBuilder<>(store).CreateStore(store->getValueOperand(), last);

        SmallVector<BasicBlock *> exits;
        loop.getUniqueExitBlocks(exits);
        for (BasicBlock *exit : exits) {
            builder.SetInsertPoint(exit->getFirstInsertionPt());
            runtime_pointer_stored(builder, location, builder.CreateLoad(builder.getPtrTy(), last));
            builder.CreateStore(null, last);
        }
        return last;
    }
};

void log_plain_stores(Function &function, ArrayRef<StoreInst *> stores)
{
    SmallPtrSet<const Instruction *, 16> moves;
    SmallVector<std::pair<StoreInst *, LoadInst *>> if_rebased;
    for (StoreInst *store : stores) {
        if (LoadInst *load = moved_pointer(*store)) {
            moves.insert(load);
            moves.insert(store);
            if (store->getValueOperand()->stripInBoundsConstantOffsets() != load)
                if_rebased.emplace_back(store, load);
        }
    }
    Hoister hoister(function);
    SmallVector<StoreInst *> in_place;
    for (StoreInst *store : stores)
        if (!moves.contains(store) && !is_gone_before_free(*store, moves) && !hoister.take(*store))
            in_place.push_back(store);
    hoister.apply();

    for (StoreInst *store : in_place) {
        IRBuilder<> builder(store->getNextNode());
        builder.SetCurrentDebugLocation(store->getDebugLoc());
        log_value(builder, store->getPointerOperand(), store->getValueOperand());
    }
    // Arithmetic on an invalidated pointer may rebase it, and the new object has no record of it.
    for (auto [store, load] : if_rebased) {
        IRBuilder<> builder(store->getNextNode());
        runtime_if_top_bit(builder, load);
        log_value(builder, store->getPointerOperand(), store->getValueOperand());
    }
}

} // namespace

void stores_log(Function &function)
{
    SmallVector<StoreInst *> stores;
    for (Instruction &instruction : make_early_inc_range(instructions(function))) {
        if (auto *store = dyn_cast<StoreInst>(&instruction)) {
            if (store->isAtomic())
                log_atomic(*store, store->getPointerOperand(), store->getValueOperand());
            else if (needs_log(*store))
                stores.push_back(store);
        } else if (auto *update = dyn_cast<AtomicRMWInst>(&instruction)) {
            log_atomic(*update, update->getPointerOperand(), update->getValOperand());
        } else if (auto *exchange = dyn_cast<AtomicCmpXchgInst>(&instruction)) {
            log_atomic(*exchange, exchange->getPointerOperand(), exchange->getNewValOperand());
        } else if (auto *intrinsic = dyn_cast<IntrinsicInst>(&instruction)) {
            if (intrinsic->getIntrinsicID() == Intrinsic::masked_store ||
                intrinsic->getIntrinsicID() == Intrinsic::masked_scatter)
                log_masked(*intrinsic);
        }
    }
    if (!stores.empty())
        log_plain_stores(function, stores);
}

} // namespace cling
