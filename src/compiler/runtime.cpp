#include "runtime.h"

#include "cling_compiler.h"

#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

using namespace llvm;

namespace cling
{
namespace
{

Module &module_of(IRBuilder<> &builder)
{
    return *builder.GetInsertBlock()->getModule();
}

Function *declare(Module &module, StringRef name, FunctionType *type)
{
    auto *function = cast<Function>(module.getOrInsertFunction(name, type).getCallee());
    function->setDoesNotThrow();
    function->setWillReturn();
    function->addFnAttr(Attribute::NoFree);
    function->addFnAttr(Attribute::NoSync);
    function->addFnAttr(Attribute::NonLazyBind);
    return function;
}

// A stand-in that saves the registers itself, so that a call which almost never happens does not
// make the code around it spill.
Function *cold_stand_in(Function *target)
{
    Module &module = *target->getParent();
    const std::string name = (target->getName() + ".cold").str();
    if (Function *existing = module.getFunction(name))
        return existing;

    Function *stand_in =
        Function::Create(target->getFunctionType(), GlobalValue::InternalLinkage, name, module);
    stand_in->setAttributes(target->getAttributes());
    stand_in->removeFnAttr(Attribute::NonLazyBind);
    stand_in->addFnAttr(Attribute::NoInline);
    stand_in->addFnAttr(Attribute::Cold);
    stand_in->setUWTableKind(module.getUwtable());
    stand_in->setCallingConv(CallingConv::PreserveMost);

    IRBuilder<> builder(BasicBlock::Create(module.getContext(), "", stand_in));
    const SmallVector<Value *> arguments(make_pointer_range(stand_in->args()));
    builder.CreateRet(builder.CreateCall(target, arguments));
    return stand_in;
}

Value *call_cold(IRBuilder<> &builder, StringRef name, ArrayRef<Value *> values)
{
    Type *word = builder.getInt64Ty();
    SmallVector<Value *> arguments;
    for (Value *value : values)
        arguments.push_back(builder.CreateBitOrPointerCast(value, word));
    auto *type = FunctionType::get(word, SmallVector<Type *>(values.size(), word), false);
    Function *callee = cold_stand_in(declare(module_of(builder), name, type));
    CallInst *call = builder.CreateCall(callee, arguments);
    call->setCallingConv(callee->getCallingConv());
    return builder.CreateBitOrPointerCast(call, values[0]->getType());
}

} // namespace

void runtime_add_note(Module &module, unsigned feature)
{
    LLVMContext &context = module.getContext();
    const auto word = [&](uint32_t value) {
        return ConstantInt::get(Type::getInt32Ty(context), value);
    };
    std::string name = CLING_NOTE_NAME;
    name.resize(alignTo(sizeof CLING_NOTE_NAME, 4));
    Constant *contents = ConstantStruct::getAnon(
        {word(sizeof CLING_NOTE_NAME), word(sizeof(uint32_t)), word(feature),
         ConstantDataArray::getString(context, name, false), word(CLING_COMPILER_VERSION)});
    auto *note = new GlobalVariable(module, contents->getType(), true, GlobalValue::PrivateLinkage,
                                    contents, "cling.note");
    note->setSection(".note.cling");
    note->setAlignment(Align(4));
    appendToCompilerUsed(module, note);
}

bool runtime_owns(const Function &function)
{
    return function.getName().starts_with("cling_pointer");
}

void runtime_pointer_stored(IRBuilder<> &builder, Value *location, Value *value)
{
    Type *word = builder.getInt64Ty();
    auto *type = FunctionType::get(builder.getVoidTy(), {builder.getPtrTy(), word}, false);
    builder.CreateCall(declare(module_of(builder), "cling_pointer_stored", type),
                       {location, builder.CreateBitOrPointerCast(value, word)});
}

void runtime_pointers_copied(IRBuilder<> &builder, Value *to, Value *from, Value *size)
{
    Type *word = builder.getInt64Ty();
    auto *type =
        FunctionType::get(builder.getVoidTy(), {to->getType(), from->getType(), word}, false);
    Function *callee = declare(module_of(builder), "cling_pointers_copied", type);
    callee->removeFnAttr(Attribute::NoFree);
    builder.CreateCall(callee, {to, from, builder.CreateZExt(size, word)});
}

Value *runtime_pointer_address(IRBuilder<> &builder, Value *pointer)
{
    return call_cold(builder, "cling_pointer_address", {pointer});
}

Value *runtime_pointer_rebased(IRBuilder<> &builder, Value *moved, Value *base)
{
    return call_cold(builder, "cling_pointer_rebased", {moved, base});
}

Value *runtime_context(IRBuilder<> &builder)
{
    auto *word = cast<GlobalVariable>(
        module_of(builder).getOrInsertGlobal("cling_context", builder.getInt64Ty()));
    word->setThreadLocalMode(GlobalValue::InitialExecTLSModel);
    return builder.CreateThreadLocalAddress(word);
}

void runtime_if_top_bit(IRBuilder<> &builder, Value *value)
{
    // The program may never have used the value, and a branch on poison is undefined.
    Value *is_set = builder.CreateICmpSLT(value, Constant::getNullValue(value->getType()));
    if (is_set->getType()->isVectorTy())
        is_set = builder.CreateOrReduce(builder.CreateFreeze(is_set));
    else
        is_set = builder.CreateFreeze(is_set);
    MDNode *rarely = MDBuilder(builder.getContext()).createUnlikelyBranchWeights();
    builder.SetInsertPoint(
        SplitBlockAndInsertIfThen(is_set, builder.GetInsertPoint(), false, rarely));
}

} // namespace cling
