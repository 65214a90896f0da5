// Keeps arithmetic right when one copy of a pointer has been invalidated and another, in a
// register, has not. Programs rely on that when they rebase pointers after realloc.
//
// Each operand at risk is tested for its top bit, and only the library, which knows the heap's
// bounds, takes the bit off. So a number that merely travels as a pointer is never changed.
#include "origin.h"
#include "passes.h"
#include "runtime.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>

using namespace llvm;

namespace cling
{
namespace
{

// How far to follow a value through the operations that the optimiser makes of an expression.
constexpr unsigned search_depth = 4;

Value *lane_of(IRBuilder<> &builder, Value *value, unsigned lane)
{
    return value->getType()->isVectorTy() ? builder.CreateExtractElement(value, lane) : value;
}

// Yields `value`, or if its top bit is set, what `repair` makes of each lane.
PHINode *repair_if_top_bit(Value *value, Instruction *before,
                           function_ref<Value *(IRBuilder<> &, unsigned lane)> repair)
{
    BasicBlock *usual = before->getParent();
    IRBuilder<> builder(before);
    runtime_if_top_bit(builder, value);

    Value *repaired = value;
    if (auto *vector = dyn_cast<FixedVectorType>(value->getType())) {
        for (unsigned lane = 0; lane < vector->getNumElements(); lane++)
            repaired = builder.CreateInsertElement(repaired, repair(builder, lane), lane);
    } else {
        repaired = repair(builder, 0);
    }
    PHINode *result = PHINode::Create(value->getType(), 2, "", before->getIterator());
    result->addIncoming(value, usual);
    result->addIncoming(repaired, builder.GetInsertBlock());
    return result;
}

bool is_additive(const Value *value)
{
    const unsigned opcode = Operator::getOpcode(value);
    return opcode == Instruction::Add || opcode == Instruction::Sub;
}

// The address of a global is a constant too, but no mere number.
bool has_number_operand(const User *user)
{
    return any_of(user->operands(), IsaPred<ConstantData>);
}

// Whether an address goes on to be added to, subtracted from or compared with another variable.
bool meets_variable(const User *user, unsigned depth = search_depth)
{
    using namespace PatternMatch;
    if ((is_additive(user) || isa<ICmpInst>(user)) && !has_number_operand(user))
        return true;
    const bool passes_on =
        is_additive(user) || match(user, m_Not(m_Value())) ||
        isa<PHINode, SelectInst, FreezeInst, InsertElementInst, ShuffleVectorInst, MinMaxIntrinsic>(
            user);
    return passes_on && depth > 0 &&
           any_of(user->users(), [&](const User *next) { return meets_variable(next, depth - 1); });
}

bool is_pointer_difference(const Value *value, unsigned depth = search_depth)
{
    const auto *instruction = dyn_cast<Instruction>(value);
    if (!instruction || depth == 0 || !isa<BinaryOperator, CastInst>(instruction))
        return false;
    if (instruction->getOpcode() == Instruction::Sub &&
        any_of(instruction->operands(), IsaPred<PtrToIntInst>))
        return true;
    return any_of(instruction->operands(),
                  [&](const Value *operand) { return is_pointer_difference(operand, depth - 1); });
}

bool is_kept(const Value *pointer, unsigned depth = search_depth)
{
    return any_of(pointer->users(), [&](const User *user) {
        if (const auto *store = dyn_cast<StoreInst>(user))
            return store->getValueOperand() == pointer;
        const auto *step = dyn_cast<GetElementPtrInst>(user);
        const bool passes_on =
            step ? step->hasAllConstantIndices() : isa<PHINode, SelectInst>(user);
        return isa<ReturnInst>(user) || (passes_on && depth > 0 && is_kept(user, depth - 1));
    });
}

// Whether this might be `pointer + (new - old)`, wherever the difference was taken.
bool may_rebase(const GetElementPtrInst &step)
{
    if (step.hasAllConstantIndices() || !is_plain_pointer(step.getType()) ||
        !may_point_into_heap(step.getPointerOperand()))
        return false;
    return is_kept(&step) ||
           any_of(step.indices(), [](const Value *index) { return is_pointer_difference(index); });
}

void repair_rebasing(GetElementPtrInst &step)
{
    const SmallVector<Use *> uses(make_pointer_range(step.uses()));
    Value *result =
        repair_if_top_bit(&step, step.getNextNode(), [&](IRBuilder<> &builder, unsigned lane) {
            return runtime_pointer_rebased(builder, lane_of(builder, &step, lane),
                                           lane_of(builder, step.getPointerOperand(), lane));
        });
    for (Use *use : uses)
        use->set(result);
}

// Finds the operands to replace by their addresses, and only then starts to split blocks.
class Repairs
{
  public:
    explicit Repairs(Function &function) : dominators(function), loops(dominators)
    {
        for (Instruction &instruction : instructions(function)) {
            if (!dominators.isReachableFromEntry(instruction.getParent()))
                continue;
            if (auto *comparison = dyn_cast<ICmpInst>(&instruction))
                plan_comparison(*comparison);
            else if (auto *cast = dyn_cast<PtrToIntInst>(&instruction))
                plan_cast(*cast);
        }
    }

    void apply()
    {
        for (auto &[use, plan] : plans) {
            Value *address = address_of(use->get(), plan.before);
            use->set(plan.origin ? with_top_bit_of(plan.origin, address, plan.before) : address);
        }
    }

  private:
    struct Plan {
        Instruction *before;
        Value *origin; // if set, the operand takes on this pointer's top bit
    };

    DominatorTree dominators;
    LoopInfo loops;
    MapVector<Use *, Plan> plans;
    DenseMap<std::pair<Value *, Instruction *>, Value *> addresses;

    // A place for work on `values` that `user` needs, as far out of loops as they allow.
    Instruction *place(Instruction *user, ArrayRef<Value *> values)
    {
        Instruction *before = user;
        for (Loop *loop = loops.getLoopFor(user->getParent()); loop; loop = loop->getParentLoop()) {
            BasicBlock *entrance = loop->getLoopPredecessor();
            if (!entrance || !all_of(values, [&](Value *value) {
                    return dominators.dominates(value, entrance->getTerminator());
                }))
                break;
            before = entrance->getTerminator();
        }
        return before;
    }

    void plan(Use &use)
    {
        auto *user = cast<Instruction>(use.getUser());
        if (auto *phi = dyn_cast<PHINode>(user))
            user = phi->getIncomingBlock(use)->getTerminator();
        plans.insert({&use, {place(user, {use.get()}), nullptr}});
    }

    // A pointer that walks towards a fixed one keeps the top bit that it started with, so the fixed
    // one can be made to match before the loop.
    bool plan_before_loop(Use &fixed, Value *walking)
    {
        auto *user = cast<Instruction>(fixed.getUser());
        Value *origin = sole_origin(walking);
        Instruction *before = origin ? place(user, {fixed.get(), origin}) : user;
        if (before != user)
            plans.insert({&fixed, {before, origin}});
        return before != user;
    }

    void plan_comparison(ICmpInst &comparison)
    {
        Use &left = comparison.getOperandUse(0), &right = comparison.getOperandUse(1);
        if (!is_plain_pointer(left->getType()) || isa<ConstantData>(left) ||
            isa<ConstantData>(right))
            return;
        const bool left_at_risk = may_point_into_heap(left);
        const bool right_at_risk = may_point_into_heap(right);
        if (left_at_risk && right_at_risk) {
            const Value *origin = sole_origin(left);
            if ((origin && origin == sole_origin(right)) || plan_before_loop(left, right) ||
                plan_before_loop(right, left))
                return;
        } else if (comparison.isEquality()) {
            return;
        }
        if (left_at_risk)
            plan(left);
        if (right_at_risk)
            plan(right);
    }

    void plan_cast(PtrToIntInst &cast)
    {
        if (!cast.getType()->isIntOrIntVectorTy(64) || !is_plain_pointer(cast.getSrcTy()) ||
            !may_point_into_heap(cast.getPointerOperand()))
            return;
        for (Use &use : cast.uses()) {
            User *user = use.getUser();
            if (!meets_variable(user))
                continue;
            plan(use);
            // The other side may be an invalidated pointer that was converted elsewhere.
            if (Operator::getOpcode(user) == Instruction::Sub || isa<ICmpInst>(user))
                for (Use &operand : user->operands())
                    if (isa<LoadInst, Argument, CallBase>(operand))
                        plan(operand);
        }
    }

    Value *address_of(Value *value, Instruction *before)
    {
        Value *&address = addresses[{value, before}];
        if (!address)
            address = repair_if_top_bit(value, before, [&](IRBuilder<> &builder, unsigned lane) {
                return runtime_pointer_address(builder, lane_of(builder, value, lane));
            });
        return address;
    }

    Value *with_top_bit_of(Value *origin, Value *address, Instruction *before)
    {
        Value *origin_address = address_of(origin, before);
        IRBuilder<> builder(before);
        Type *word = before->getDataLayout().getIntPtrType(origin->getType());
        Value *bit = builder.CreateXor(builder.CreatePtrToInt(origin, word),
                                       builder.CreatePtrToInt(origin_address, word));
        return builder.CreatePtrAdd(address, bit);
    }
};

} // namespace

void arithmetic_repair(Function &function)
{
    SmallVector<GetElementPtrInst *> steps;
    for (Instruction &instruction : instructions(function))
        if (auto *step = dyn_cast<GetElementPtrInst>(&instruction); step && may_rebase(*step))
            steps.push_back(step);

    Repairs(function).apply();
    for (GetElementPtrInst *step : steps)
        repair_rebasing(*step);
}

} // namespace cling
