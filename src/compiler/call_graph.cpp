#include "call_graph.h"

#include "cling_compiler.h"
#include "runtime.h"

#include <llvm/ADT/SCCIterator.h>
#include <llvm/IR/CFG.h>
#include <llvm/Support/xxhash.h>

using namespace llvm;

template <> struct llvm::GraphTraits<cling::Node *> {
    using NodeRef = cling::Node *;

    static NodeRef callee(const cling::Edge &edge)
    {
        return edge.callee;
    }

    using ChildIteratorType =
        mapped_iterator<std::vector<cling::Edge>::iterator, decltype(&callee)>;

    static NodeRef getEntryNode(NodeRef node)
    {
        return node;
    }

    static ChildIteratorType child_begin(NodeRef node)
    {
        return {node->edges.begin(), &callee};
    }

    static ChildIteratorType child_end(NodeRef node)
    {
        return {node->edges.end(), &callee};
    }
};

namespace cling
{
namespace
{

const Function *named_callee(const CallBase &call)
{
    return dyn_cast<Function>(call.getCalledOperand()->stripPointerCastsAndAliases());
}

bool is_release(StringRef name)
{
    return name == "free" || name.starts_with("_ZdlPv") || name.starts_with("_ZdaPv");
}

bool cannot_allocate(const CallBase &call)
{
    if (call.isInlineAsm() || call.onlyReadsMemory() || call.onlyAccessesArgMemory())
        return true;
    const Function *callee = named_callee(call);
    return callee && (callee->isIntrinsic() || runtime_owns(*callee) ||
                      (callee->isDeclaration() && is_release(callee->getName())));
}

// Any cycle counts, also one made of gotos. After setjmp, any block may run again.
SmallPtrSet<const BasicBlock *, 16> repeated_blocks(Function &function)
{
    SmallPtrSet<const BasicBlock *, 16> repeated;
    const bool returns_twice = function.callsFunctionThatReturnsTwice();
    for (auto blocks = scc_begin(&function); !blocks.isAtEnd(); ++blocks)
        if (returns_twice || blocks.hasCycle())
            repeated.insert(blocks->begin(), blocks->end());
    return repeated;
}

} // namespace

bool is_allocation(const CallBase &call)
{
    const Function *callee = named_callee(call);
    if (!callee || !callee->isDeclaration())
        return false;
    const StringRef name = callee->getName();
    return name.starts_with("_Znwm") || name.starts_with("_Znam") ||
           is_contained({"malloc", "calloc", "realloc", "reallocarray", "aligned_alloc", "memalign",
                         "posix_memalign", "valloc", "pvalloc"},
                        name);
}

CallGraph::CallGraph(Module &module) : end(&nodes.emplace_back())
{
    for (Function &function : module) {
        if (function.isDeclarationForLinker() || function.hasFnAttribute(Attribute::Naked) ||
            runtime_owns(function))
            continue;
        Node &node = nodes.emplace_back();
        node.function = &function;
        node.is_entry = !function.hasLocalLinkage() || function.hasAddressTaken();
        functions[&function] = &node;
        seed = seed * 31 + xxh3_64bits(function.getName());
    }
    for (Function &function : module)
        if (Node *node = functions.lookup(&function))
            add_calls(*node);
    for (Node &node : nodes) {
        if (node.function && node.function->hasAddressTaken())
            node.signature = signatures.lookup(node.function->getFunctionType());
        if (node.signature)
            node.signature->edges.push_back({nullptr, &node, true});
    }
    find_components();
}

// Code that was not rebuilt may allocate, so a call into it ends a path as malloc does. Any
// indirect call may lead there too.
Node *CallGraph::callee_of(const CallBase &call)
{
    if (const Function *callee = named_callee(call)) {
        Node *node = functions.lookup(callee);
        return node ? node : end;
    }
    Node *&signature = signatures[call.getFunctionType()];
    if (!signature) {
        signature = &nodes.emplace_back();
        signature->edges.push_back({nullptr, end, true});
    }
    return signature;
}

void CallGraph::add_calls(Node &caller)
{
    const auto repeated = repeated_blocks(*caller.function);
    for (BasicBlock &block : *caller.function) {
        for (Instruction &instruction : block) {
            auto *call = dyn_cast<CallBase>(&instruction);
            if (!call || cannot_allocate(*call))
                continue;
            Node *callee = callee_of(*call);
            callee->has_direct_callers = true;
            const bool is_known = callee->function || is_allocation(*call);
            caller.edges.push_back({call, callee, !is_known || repeated.contains(&block)});
        }
    }
}

// Keeps only the components from which the end can be reached, and the edges into those.
void CallGraph::find_components()
{
    Node root;
    for (Node &node : nodes)
        root.edges.push_back({nullptr, &node, false});

    const auto leads_on = [](const Edge &edge) { return edge.callee->component != nullptr; };
    for (auto found = scc_begin(&root); !found.isAtEnd(); ++found) {
        if (found->front() == &root || none_of(*found, [&](const Node *node) {
                return node == end || any_of(node->edges, leads_on);
            }))
            continue;
        Component &component = components.emplace_back();
        component.is_recursive = found.hasCycle();
        for (Node *node : *found)
            node->component = &component;
        members.push_back(*found);
    }
    for (Node &node : nodes)
        erase_if(node.edges, std::not_fn(leads_on));
}

bool CallGraph::number_paths()
{
    constexpr uint64_t limit = uint64_t{1} << CLING_CONTEXT_PATH_BITS;
    uint64_t used = 0, most = 0;

    // Callers come first, so a component has counted all its paths by its turn. Until its range is
    // placed, the weight of an edge into it lacks the start of that range.
    for (const std::vector<Node *> &group : reverse(members)) {
        Component &component = *group.front()->component;
        component.first = seed + used;
        for (Node *node : group)
            if (node->is_entry)
                node->entry_path = component.first + component.paths++;
        used = SaturatingAdd(used, component.paths);
        for (Node *node : group) {
            if (node->function && component.paths > most) {
                most = component.paths;
                busiest = node->function;
            }
            for (Edge &edge : node->edges) {
                Component &target = *edge.callee->component;
                if (&target != &component) {
                    edge.weight = target.paths - component.first;
                    target.paths = SaturatingAdd(target.paths, component.paths);
                }
            }
        }
        if (used >= limit)
            return false;
    }

    for (Node &node : nodes) {
        for (Edge &edge : node.edges) {
            if (edge.callee->component != node.component)
                edge.weight += edge.callee->component->first;
            if (edge.callee->signature == &node)
                edge.callee->signature_weight = edge.weight;
        }
    }
    return true;
}

} // namespace cling
