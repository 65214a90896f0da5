// The entry point that Clang and lld load, and the place of each step in their pipelines.
#include "cling_compiler.h"
#include "passes.h"
#include "runtime.h"

#include <llvm/Config/llvm-config.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Passes/PassPlugin.h>

#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>

using namespace llvm;

namespace cling
{
namespace
{

std::vector<Function *> functions_with(Module &module, StringRef attribute)
{
    std::vector<Function *> found;
    for (Function &function : module)
        if (!function.isDeclaration() && function.hasFnAttribute(attribute) &&
            !function.hasFnAttribute(Attribute::Naked))
            found.push_back(&function);
    return found;
}

void prepare(Module &module)
{
    for (Function *function : functions_with(module, nullify_attribute))
        nullify_prepare(*function);
    for (StringRef attribute : {sites_attribute, context_attribute})
        for (Function *function : functions_with(module, attribute))
            calls_keep_apart(*function);
}

void sites(Module &module)
{
    frames_keep(functions_with(module, sites_attribute));
}

void nullify(Module &module)
{
    const std::vector<Function *> functions = functions_with(module, nullify_attribute);
    for (Function *function : functions) {
        copies_log(*function);
        stores_log(*function);
        arithmetic_repair(*function);
        // Link-time optimisation may bring the function here again, and must not go on believing
        // that it calls nothing.
        function->removeFnAttr(nullify_attribute);
        function->setMemoryEffects(function->getMemoryEffects() |
                                   MemoryEffects::inaccessibleMemOnly());
    }
    if (!functions.empty())
        runtime_add_note(module, CLING_NOTE_NULLIFY);
}

void context(Module &module)
{
    if (functions_with(module, context_attribute).empty())
        return;
    contexts_track(module);
    runtime_add_note(module, CLING_NOTE_CONTEXT);
}

struct Step : PassInfoMixin<Step> {
    void (*action)(Module &);

    PreservedAnalyses run(Module &module, ModuleAnalysisManager &) const
    {
        action(module);
        return PreservedAnalyses::none();
    }

    static bool isRequired()
    {
        return true;
    }
};

auto step(void (*action)(Module &))
{
    return [=](ModulePassManager &passes, OptimizationLevel) { passes.addPass(Step{{}, action}); };
}

void register_steps(PassBuilder &builder)
{
    builder.registerPipelineStartEPCallback(step(prepare));
    builder.registerOptimizerLastEPCallback(step(nullify));
    builder.registerOptimizerLastEPCallback(step(sites));
    builder.registerFullLinkTimeOptimizationLastEPCallback(step(context));
}

// LLVM's C++ interface changes with every release, so another one would crash at some later point.
void check_version()
{
    using GetVersion = void (*)(unsigned *, unsigned *, unsigned *);
    unsigned major = 0, minor = 0, patch = 0;
    if (auto get = reinterpret_cast<GetVersion>(dlsym(RTLD_DEFAULT, "LLVMGetVersion")))
        get(&major, &minor, &patch);
    if (major == LLVM_VERSION_MAJOR)
        return;
    std::fprintf(stderr, "cling: the plugin was built for LLVM %d and cannot run in LLVM %u\n",
                 LLVM_VERSION_MAJOR, major);
    std::_Exit(EXIT_FAILURE);
}

} // namespace
} // namespace cling

extern "C" __attribute__((visibility("default"))) PassPluginLibraryInfo llvmGetPassPluginInfo()
{
    cling::check_version();
    return {LLVM_PLUGIN_API_VERSION, "cling", "1", cling::register_steps};
}
