// Keeps the thread's context word equal to the identity of the current call path.
//
// A function reads the word once, on entry, and before each call writes that value plus the call's
// weight. Nothing has to be undone after a call, so an exception or a longjmp that skips any number
// of frames leaves nothing wrong behind.
#include "call_graph.h"
#include "cling_compiler.h"
#include "passes.h"
#include "runtime.h"

#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/CFG.h>

using namespace llvm;

namespace cling
{
namespace
{

constexpr uint64_t trail_mask = ((uint64_t{1} << CLING_CONTEXT_TRAIL_BITS) - 1)
                                << CLING_CONTEXT_TRAIL_SHIFT;

// Each call inside recursion pushes the trail along by this many bits, so seven calls show in it.
constexpr unsigned trail_step = 2;

// Odd, so multiplying by it maps distinct numbers to distinct ones.
constexpr uint64_t scatter = 0x9e3779b97f4a7c15;

Value *path_bits(IRBuilder<> &builder, uint64_t number)
{
    return builder.getInt64(number << CLING_CONTEXT_PATH_SHIFT);
}

Value *lies_in(IRBuilder<> &builder, Value *word, const Component &component)
{
    return builder.CreateICmpULT(builder.CreateSub(word, path_bits(builder, component.first)),
                                 path_bits(builder, component.paths));
}

// The context of a function that was called from outside, with a digest of the word that it found,
// which names the call that left the rebuilt code or comes from another module.
Value *entry_context(IRBuilder<> &builder, const Node &node, Value *found)
{
    Value *path = path_bits(builder, node.entry_path);
    if (node.function->getName() == "main" && node.function->use_empty())
        return builder.CreateOr(path, CLING_CONTEXT_ONE_TIME);
    Value *digest = builder.CreateLShr(builder.CreateMul(found, builder.getInt64(scatter)),
                                       64 - CLING_CONTEXT_TRAIL_BITS);
    return builder.CreateOr(path, builder.CreateShl(digest, CLING_CONTEXT_TRAIL_SHIFT));
}

// The range that the word lies in shows how the function was reached.
Value *own_context(IRBuilder<> &builder, const Node &node, Value *found)
{
    if (!node.is_entry)
        return found;
    Value *context = entry_context(builder, node, found);
    const bool in_one_component = node.signature && node.signature->component == node.component;
    if (node.signature && !in_one_component)
        context = builder.CreateSelect(
            lies_in(builder, found, *node.signature->component),
            builder.CreateAdd(found, path_bits(builder, node.signature_weight)), context);
    if (node.has_direct_callers || in_one_component)
        context = builder.CreateSelect(lies_in(builder, found, *node.component), found, context);
    return context;
}

Value *extend_trail(IRBuilder<> &builder, Value *context, uint64_t call_number)
{
    Value *older = builder.CreateAnd(builder.CreateShl(context, trail_step),
                                     trail_mask << trail_step & trail_mask);
    Value *rest = builder.CreateAnd(context, ~trail_mask & ~CLING_CONTEXT_ONE_TIME);
    return builder.CreateXor(builder.CreateOr(rest, older),
                             call_number * scatter << CLING_CONTEXT_TRAIL_SHIFT & trail_mask);
}

Value *call_context(IRBuilder<> &builder, const Edge &edge, Value *context)
{
    if (edge.is_in_loop || edge.callee->component->is_recursive)
        context = builder.CreateAnd(context, ~CLING_CONTEXT_ONE_TIME);
    const uint64_t direct = is_allocation(*edge.call) ? CLING_CONTEXT_DIRECT : 0;
    return builder.CreateAdd(context,
                             builder.getInt64(edge.weight << CLING_CONTEXT_PATH_SHIFT | direct));
}

// A program may count on recursion by tail calls to use no stack, so nothing is put after one.
bool ends_in_tail_call(const Node &node, const BasicBlock &block)
{
    const auto *call =
        dyn_cast_or_null<CallInst>(block.getTerminator()->getPrevNonDebugInstruction());
    if (!call || !call->isTailCall())
        return false;
    return call->isMustTailCall() || any_of(node.edges, [&](const Edge &edge) {
               return edge.call == call && edge.callee->component == node.component;
           });
}

// Code that was not rebuilt does not set the word, so it must get back the one that it had.
void restore_on_return(const Node &node, Value *found)
{
    const auto is_tail = [&](const BasicBlock *block) { return ends_in_tail_call(node, *block); };
    for (BasicBlock &block : *node.function) {
        auto *exit = dyn_cast<ReturnInst>(block.getTerminator());
        if (exit && !is_tail(&block) && none_of(predecessors(&block), is_tail)) {
            IRBuilder<> builder(exit);
            builder.CreateStore(found, runtime_context(builder));
        }
    }
}

void track(const Node &node, uint64_t &recursive_calls)
{
    BasicBlock &entry = node.function->getEntryBlock();
    IRBuilder<> builder(&entry, entry.getFirstNonPHIOrDbgOrAlloca());
    Value *found = builder.CreateLoad(builder.getInt64Ty(), runtime_context(builder));
    Value *context = own_context(builder, node, found);

    for (const Edge &edge : node.edges) {
        builder.SetInsertPoint(edge.call);
        Value *word = edge.callee->component == node.component
                          ? extend_trail(builder, context, ++recursive_calls)
                          : call_context(builder, edge, context);
        builder.CreateStore(word, runtime_context(builder));
    }
    if (node.is_entry)
        restore_on_return(node, found);
    node.function->setMemoryEffects(MemoryEffects::unknown());
}

} // namespace

void contexts_track(Module &module)
{
    CallGraph graph(module);
    if (!graph.number_paths()) {
        module.getContext().emitError(
            "cling: -fcling=context: too many call paths for an identity of " +
            Twine(CLING_CONTEXT_PATH_BITS) + " bits; most lead through '" +
            demangle(graph.busiest->getName()) +
            "'. Split the program into shared libraries, or build without this flag and run it "
            "with CLING_OPTIONS=policy=context");
        return;
    }
    uint64_t recursive_calls = 0;
    for (const Node &node : graph.nodes)
        if (node.function && node.component)
            track(node, recursive_calls);
}

} // namespace cling
