#include "registry.h"

#include <map>
#include <string>

tiletune::Functions& tiletune::FunctionsOf(const char* type) {
    static std::map<std::string, Functions> functions;
    return functions[type];
}

namespace gert {
OpImplRegisterV2& OpImplRegisterV2::Tiling(TilingKernelFunc function, size_t /*most_bytes*/) {
    functions_->tiling = function;
    return *this;
}

OpImplRegisterV2& OpImplRegisterV2::InferShape(InferShapeKernelFunc function) {
    functions_->infer_shape = function;
    return *this;
}

OpImplRegisterV2& OpImplRegisterV2::InferDataType(InferDataTypeKernelFunc function) {
    functions_->infer_data_type = function;
    return *this;
}

OpImplRegisterV2& OpImplRegisterV2::InferOutDataTypeSameWithFirstInput() {
    return InferDataType([](InferDataTypeContext* context) {
        for (size_t output = 0; output < context->GetComputeNodeOutputNum(); ++output) {
            context->SetOutputDataType(output, context->GetInputDataType(0));
        }
        return ge::GRAPH_SUCCESS;
    });
}

OpImplRegisterV2& OpImplRegisterV2::InputsDataDependency(std::initializer_list<int32_t> operands) {
    for (const int32_t operand : operands) {
        functions_->inputs_read |= uint64_t{1} << (operand % 64);
    }
    return *this;
}

OpImplRegisterV2& OpImplRegisterV2::TilingInputsDataDependency(std::initializer_list<int32_t> operands,
                                                               std::initializer_list<TilingPlacement> /*places*/) {
    return InputsDataDependency(operands);
}
}  // namespace gert
