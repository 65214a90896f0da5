// The calls of a whole program that may lead to an allocation, and a number for each path.
//
// Functions that call one another in a cycle form one component. Each component has a range of
// numbers of its own, with one number for each path that leads to it. A call's weight carries the
// caller's range to a part of the callee's that no other call uses.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/InstrTypes.h>
#include <llvm/IR/Module.h>

#include <deque>
#include <vector>

namespace cling
{

struct Component {
    uint64_t first = 0; // the lowest number in its range
    uint64_t paths = 0;
    bool is_recursive = false;
};

struct Node;

struct Edge {
    llvm::CallBase *call; // null for the step from a signature to a function that has it
    Node *callee;
    bool is_in_loop;
    uint64_t weight = 0; // modulo the width of a number; zero inside a component
};

// A function; or a signature, which stands between the indirect calls of that type and every
// function that they might reach; or the one node where all paths end.
struct Node {
    llvm::Function *function = nullptr;
    std::vector<Edge> edges;
    Node *signature = nullptr;     // set if an indirect call here might reach the function
    uint64_t signature_weight = 0; // of the edge from there
    bool has_direct_callers = false;
    bool is_entry = false;          // code that was not rebuilt might call it
    uint64_t entry_path = 0;        // the number of the path that starts with such a call
    Component *component = nullptr; // null if no path from here allocates
};

class CallGraph
{
  public:
    explicit CallGraph(llvm::Module &module);
    CallGraph(const CallGraph &) = delete;

    // Gives out the numbers. If they do not suffice, returns false and sets `busiest`.
    bool number_paths();

    std::deque<Node> nodes;
    Node *end;
    const llvm::Function *busiest = nullptr;

  private:
    llvm::DenseMap<const llvm::Function *, Node *> functions;
    llvm::DenseMap<const llvm::FunctionType *, Node *> signatures;
    std::deque<Component> components;
    std::vector<std::vector<Node *>> members; // of each component, callees first

    // Each module numbers from a place of its own, so that it can tell its numbers from another's.
    uint64_t seed = 0;

    Node *callee_of(const llvm::CallBase &call);
    void add_calls(Node &caller);
    void find_components();
};

// Whether a call is to malloc, operator new or one of their kin, as the library provides them.
bool is_allocation(const llvm::CallBase &call);

} // namespace cling
