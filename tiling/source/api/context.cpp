#include "context.h"

#include <cstdlib>

namespace tiletune {
gert::Tensor* Operands::At(size_t index) { return index < tensors.size() ? &tensors[index] : nullptr; }

gert::Tensor* Operands::At(size_t operand, size_t index) {
    const gert::AnchorInstanceInfo* found = Declared(operand);
    return found != nullptr && index < found->count ? At(found->start + index) : nullptr;
}

const gert::AnchorInstanceInfo* Operands::Declared(size_t operand) const {
    return operand < declared.size() ? &declared[operand] : nullptr;
}
}  // namespace tiletune

namespace gert {
size_t ComputeNodeInfo::GetInputsNum() const { return inputs.tensors.size(); }
size_t ComputeNodeInfo::GetOutputsNum() const { return outputs.tensors.size(); }
size_t ComputeNodeInfo::GetIrInputsNum() const { return inputs.declared.size(); }
size_t ComputeNodeInfo::GetIrOutputsNum() const { return outputs.declared.size(); }

ge::graphStatus InferDataTypeContext::SetOutputDataType(size_t index, ge::DataType type) {
    Tensor* output = node_->outputs.At(index);
    if (output == nullptr) {
        return ge::GRAPH_FAILED;
    }
    output->SetDataType(type);
    return ge::GRAPH_SUCCESS;
}

void* TilingData::Zeros() { return std::calloc(kCapacity, 1); }

void* TilingData::Expand(size_t bytes) {
    if (size_ > kCapacity || bytes > kCapacity - size_) {
        return nullptr;
    }
    size_ += bytes;
    return static_cast<char*>(data_) + size_ - bytes;
}

size_t* TilingContext::GetWorkspaceSizes(size_t count) {
    if (count > kMostWorkspaces) {
        return nullptr;
    }
    workspace_count_ = count;
    return workspaces_;
}
}  // namespace gert
