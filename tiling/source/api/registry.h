// How a host registers its functions. Static constructors do it, so nothing has to be parsed.
#pragma once

#include <cstdint>
#include <initializer_list>

#include "context.h"

namespace tiletune {
struct Functions {
    using Tiling = ge::graphStatus (*)(gert::TilingContext*);
    using Parse = ge::graphStatus (*)(gert::TilingParseContext*);
    using InferShape = ge::graphStatus (*)(gert::InferShapeContext*);
    using InferDataType = ge::graphStatus (*)(gert::InferDataTypeContext*);

    Tiling tiling = nullptr;
    Parse parse = nullptr;
    void* (*new_compile_info)() = nullptr;
    InferShape infer_shape = nullptr;
    InferDataType infer_data_type = nullptr;
    uint64_t inputs_read = 0;  // a bit for each declared input whose values the host reads
};

Functions& FunctionsOf(const char* type);
}  // namespace tiletune

namespace gert {
enum class TilingPlacement { TILING_ON_HOST, TILING_ON_AICPU };

class OpImplRegisterV2 {
public:
    using TilingKernelFunc = tiletune::Functions::Tiling;
    using InferShapeKernelFunc = tiletune::Functions::InferShape;
    using InferDataTypeKernelFunc = tiletune::Functions::InferDataType;

    explicit OpImplRegisterV2(const char* type) : functions_(&tiletune::FunctionsOf(type)) {}
    OpImplRegisterV2& Tiling(TilingKernelFunc function, size_t most_bytes = 0);
    OpImplRegisterV2& InferShape(InferShapeKernelFunc function);
    OpImplRegisterV2& InferDataType(InferDataTypeKernelFunc function);
    OpImplRegisterV2& InferOutDataTypeSameWithFirstInput();
    OpImplRegisterV2& InputsDataDependency(std::initializer_list<int32_t> operands);
    OpImplRegisterV2& TilingInputsDataDependency(std::initializer_list<int32_t> operands,
                                                 std::initializer_list<TilingPlacement> places = {});
    template <typename CompileInfo>
    OpImplRegisterV2& TilingParse(tiletune::Functions::Parse function) {
        functions_->parse = function;
        functions_->new_compile_info = []() -> void* { return new CompileInfo(); };
        return *this;
    }

    // These serve the graph engine.
    OpImplRegisterV2& InferShapeRange(ge::graphStatus (*)(InferShapeRangeContext*)) { return *this; }
    OpImplRegisterV2& GenSimplifiedKey(ge::graphStatus (*)(TilingContext*, char*)) { return *this; }
    OpImplRegisterV2& OutputShapeDependOnCompute(std::initializer_list<int32_t>) { return *this; }
    OpImplRegisterV2& HostInputs(std::initializer_list<int32_t>) { return *this; }
    template <typename... Default>
    OpImplRegisterV2& PrivateAttr(const char*, Default...) {
        return *this;
    }

private:
    tiletune::Functions* functions_;
};
using OpImplRegister = OpImplRegisterV2;
}  // namespace gert

#define TILETUNE_JOINED(first, second) first##second
#define TILETUNE_NUMBERED(stem, number) TILETUNE_JOINED(stem, number)
#define TILETUNE_UNIQUE(stem) TILETUNE_NUMBERED(stem, __COUNTER__)

#define IMPL_OP(type) \
    static ::gert::OpImplRegisterV2 TILETUNE_UNIQUE(tiletune_functions_) = ::gert::OpImplRegisterV2(#type)
#define IMPL_OP_OPTILING(type) IMPL_OP(type)
#define IMPL_OP_INFERSHAPE(type) IMPL_OP(type)
// For the chip's own CPU. The host has a registration of its own.
#define DEVICE_IMPL_OP_OPTILING(type) IMPL_OP(OnDevice##type)

// A prototype for the graph engine repeats the definition. Its chain of calls is swallowed unread.
namespace tiletune {
struct Prototype {
    static const Prototype& Start();
    const Prototype& Part() const { return *this; }
};
}  // namespace tiletune

#define REG_OP(type) using TILETUNE_UNIQUE(tiletune_prototype_) = decltype(::tiletune::Prototype::Start()
#define INPUT(...) Part()
#define OPTIONAL_INPUT(...) Part()
#define DYNAMIC_INPUT(...) Part()
#define OUTPUT(...) Part()
#define DYNAMIC_OUTPUT(...) Part()
#define ATTR(...) Part()
#define REQUIRED_ATTR(...) Part()
#define DATATYPE(...) Part()
#define OP_END_FACTORY_REG(type) Part());
