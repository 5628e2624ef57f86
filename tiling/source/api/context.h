// The contexts that a host's functions are called with.
//
// A plain index counts the tensors that are present. The optional, required and dynamic forms count the operands that
// the definition declares.
#pragma once

#include <cstdint>
#include <cstring>
#include <typeinfo>
#include <vector>

#include "platform.h"
#include "tensor.h"

namespace gert {
// The tensors of one declared operand.
struct AnchorInstanceInfo {
    size_t start = 0;
    size_t count = 0;
    size_t GetInstanceStart() const { return start; }
    size_t GetInstanceNum() const { return count; }
};
}  // namespace gert

namespace tiletune {
struct Operands {
    std::vector<gert::Tensor> tensors;
    std::vector<gert::AnchorInstanceInfo> declared;

    gert::Tensor* At(size_t index);
    gert::Tensor* At(size_t operand, size_t index);
    const gert::AnchorInstanceInfo* Declared(size_t operand) const;
};

// Remembers the C++ type that the host wrote at the start of its tiling data.
void NoteTilingType(const void* address, const char* name);
}  // namespace tiletune

namespace gert {
class ComputeNodeInfo {
public:
    const char* GetNodeType() const { return type; }
    const char* GetNodeName() const { return type; }
    size_t GetInputsNum() const;
    size_t GetOutputsNum() const;
    size_t GetIrInputsNum() const;
    size_t GetIrOutputsNum() const;
    const AnchorInstanceInfo* GetInputInstanceInfo(size_t operand) const { return inputs.Declared(operand); }
    const AnchorInstanceInfo* GetOutputInstanceInfo(size_t operand) const { return outputs.Declared(operand); }
    const CompileTimeTensorDesc* GetInputTdInfo(size_t index) const { return inputs.At(index); }
    const CompileTimeTensorDesc* GetOutputTdInfo(size_t index) const { return outputs.At(index); }
    const RuntimeAttrs* GetAttrs() const { return &attrs; }

    const char* type = "";
    mutable tiletune::Operands inputs;
    mutable tiletune::Operands outputs;
    RuntimeAttrs attrs;
};

class ExtendedKernelContext {
public:
    explicit ExtendedKernelContext(const ComputeNodeInfo* node) : node_(node) {}
    const ComputeNodeInfo* GetComputeNodeInfo() const { return node_; }
    const char* GetNodeType() const { return node_->type; }
    const char* GetNodeName() const { return node_->type; }
    const RuntimeAttrs* GetAttrs() const { return &node_->attrs; }
    size_t GetComputeNodeInputNum() const { return node_->GetInputsNum(); }
    size_t GetComputeNodeOutputNum() const { return node_->GetOutputsNum(); }
    const AnchorInstanceInfo* GetIrInputInstanceInfo(size_t operand) const { return node_->inputs.Declared(operand); }
    const AnchorInstanceInfo* GetIrOutputInstanceInfo(size_t operand) const { return node_->outputs.Declared(operand); }
    const CompileTimeTensorDesc* GetInputDesc(size_t index) const { return node_->inputs.At(index); }
    const CompileTimeTensorDesc* GetOptionalInputDesc(size_t operand) const { return node_->inputs.At(operand, 0); }
    const CompileTimeTensorDesc* GetRequiredInputDesc(size_t operand) const { return node_->inputs.At(operand, 0); }
    const CompileTimeTensorDesc* GetDynamicInputDesc(size_t operand, size_t index) const {
        return node_->inputs.At(operand, index);
    }
    const CompileTimeTensorDesc* GetOutputDesc(size_t index) const { return node_->outputs.At(index); }
    const Tensor* GetInputTensor(size_t index) const { return node_->inputs.At(index); }
    const Tensor* GetOptionalInputTensor(size_t operand) const { return node_->inputs.At(operand, 0); }
    const Tensor* GetRequiredInputTensor(size_t operand) const { return node_->inputs.At(operand, 0); }
    const Tensor* GetDynamicInputTensor(size_t operand, size_t index) const { return node_->inputs.At(operand, index); }

protected:
    const ComputeNodeInfo* node_;
};

class InferShapeContext : public ExtendedKernelContext {
public:
    using ExtendedKernelContext::ExtendedKernelContext;
    const Shape* GetInputShape(size_t index) const { return ShapeOf(node_->inputs.At(index)); }
    const Shape* GetOptionalInputShape(size_t operand) const { return GetDynamicInputShape(operand, 0); }
    const Shape* GetRequiredInputShape(size_t operand) const { return GetDynamicInputShape(operand, 0); }
    const Shape* GetDynamicInputShape(size_t operand, size_t index) const {
        return ShapeOf(node_->inputs.At(operand, index));
    }
    Shape* GetOutputShape(size_t index) { return ShapeOf(node_->outputs.At(index)); }

private:
    static Shape* ShapeOf(Tensor* tensor) { return tensor ? &tensor->GetShape().MutableOriginShape() : nullptr; }
};

class InferDataTypeContext : public ExtendedKernelContext {
public:
    using ExtendedKernelContext::ExtendedKernelContext;
    ge::DataType GetInputDataType(size_t index) const { return TypeOf(node_->inputs.At(index)); }
    ge::DataType GetOptionalInputDataType(size_t operand) const { return GetDynamicInputDataType(operand, 0); }
    ge::DataType GetRequiredInputDataType(size_t operand) const { return GetDynamicInputDataType(operand, 0); }
    ge::DataType GetDynamicInputDataType(size_t operand, size_t index) const {
        return TypeOf(node_->inputs.At(operand, index));
    }
    ge::DataType GetOutputDataType(size_t index) const { return TypeOf(node_->outputs.At(index)); }
    ge::graphStatus SetOutputDataType(size_t index, ge::DataType type);

private:
    static ge::DataType TypeOf(const Tensor* tensor) { return tensor ? tensor->GetDataType() : ge::DT_UNDEFINED; }
};

class InferShapeRangeContext : public ExtendedKernelContext {
public:
    const Range<Shape>* GetInputShapeRange(size_t index) const;
    const Range<Shape>* GetOptionalInputShapeRange(size_t operand) const;
    const Range<Shape>* GetRequiredInputShapeRange(size_t operand) const;
    const Range<Shape>* GetDynamicInputShapeRange(size_t operand, size_t index) const;
    const TensorRange* GetInputTensorRange(size_t index) const;
    Range<Shape>* GetOutputShapeRange(size_t index);
};

class TilingParseContext : public ExtendedKernelContext {
public:
    TilingParseContext(const ComputeNodeInfo* node, void* compile_info)
        : ExtendedKernelContext(node), compile_info_(compile_info) {}
    fe::PlatFormInfos* GetPlatformInfo() const { return &tiletune::ThePlatform(); }
    const char* GetCompiledJson() const { return "{}"; }
    template <typename T>
    T* GetCompiledInfo() const {
        return static_cast<T*>(compile_info_);
    }

private:
    void* compile_info_;
};

class TilingData {
public:
    static constexpr size_t kCapacity = size_t{1} << 17;

    size_t GetCapacity() const { return kCapacity; }
    size_t GetDataSize() const { return size_; }
    void SetDataSize(size_t size) { size_ = size; }
    void* GetData() { return data_; }
    const void* GetData() const { return data_; }
    void* Expand(size_t bytes);
    template <typename T>
    ge::graphStatus Append(const T& value) {
        return Append(&value, 1);
    }
    template <typename T>
    ge::graphStatus Append(const T* values, size_t count) {
        void* end = Expand(sizeof(T) * count);
        return end && std::memcpy(end, values, sizeof(T) * count) ? ge::GRAPH_SUCCESS : ge::GRAPH_FAILED;
    }
    template <typename T>
    TilingData& operator<<(const T& value) {
        Append(value);
        return *this;
    }

private:
    size_t size_ = 0;
    void* data_ = Zeros();
    static void* Zeros();
};

class TilingContext : public ExtendedKernelContext {
public:
    static constexpr size_t kMostWorkspaces = 16;

    TilingContext(const ComputeNodeInfo* node, const void* compile_info)
        : ExtendedKernelContext(node), compile_info_(compile_info) {}
    fe::PlatFormInfos* GetPlatformInfo() const { return &tiletune::ThePlatform(); }
    const void* GetCompileInfo() const { return compile_info_; }
    template <typename T>
    const T* GetCompileInfo() const {
        return static_cast<const T*>(compile_info_);
    }
    int32_t GetDeterministic() const { return 0; }
    int32_t GetDeterministicLevel() const { return 0; }

    const StorageShape* GetInputShape(size_t index) const { return ShapeOf(node_->inputs.At(index)); }
    const StorageShape* GetOptionalInputShape(size_t operand) const { return GetDynamicInputShape(operand, 0); }
    const StorageShape* GetRequiredInputShape(size_t operand) const { return GetDynamicInputShape(operand, 0); }
    const StorageShape* GetDynamicInputShape(size_t operand, size_t index) const {
        return ShapeOf(node_->inputs.At(operand, index));
    }
    const StorageShape* GetOutputShape(size_t index) const { return ShapeOf(node_->outputs.At(index)); }

    // Every tensor is contiguous, so none has strides.
    struct Stride : Shape {
        int64_t GetStride(size_t axis) const { return GetDim(axis); }
    };
    bool InputIsView(size_t) const { return false; }
    const Stride* GetInputStride(size_t) const { return nullptr; }
    const Stride* GetOptionalInputStride(size_t) const { return nullptr; }
    const Stride* GetRequiredInputStride(size_t) const { return nullptr; }

    ge::graphStatus SetTilingKey(uint64_t key) { return Set(key_, key); }
    uint64_t GetTilingKey() const { return key_; }
    ge::graphStatus SetBlockDim(uint32_t blocks) { return Set(blocks_, blocks); }
    uint32_t GetBlockDim() const { return blocks_; }
    ge::graphStatus SetSimdNumBlocks(uint32_t blocks) { return SetBlockDim(blocks); }
    uint32_t GetSimdNumBlocks() const { return blocks_; }
    ge::graphStatus SetScheduleMode(uint32_t mode) { return Set(schedule_mode_, mode); }
    uint32_t GetScheduleMode() const { return schedule_mode_; }
    ge::graphStatus SetNeedAtomic(bool needed) { return Set(needs_atomic_, needed); }
    bool NeedAtomic() const { return needs_atomic_ != 0; }
    ge::graphStatus SetLocalMemorySize(uint32_t bytes) { return Set(local_bytes_, bytes); }
    uint32_t GetLocalMemorySize() const { return local_bytes_; }
    ge::graphStatus SetDynUBufSize(uint32_t bytes) { return SetLocalMemorySize(bytes); }
    size_t* GetWorkspaceSizes(size_t count);
    size_t GetWorkspaceNum() const { return workspace_count_; }

    TilingData* GetRawTilingData() { return &data_; }
    template <typename T>
    T* GetTilingData() {
        tiletune::NoteTilingType(data_.GetData(), typeid(T).name());
        data_.SetDataSize(sizeof(T));
        return sizeof(T) <= TilingData::kCapacity ? static_cast<T*>(data_.GetData()) : nullptr;
    }

private:
    static const StorageShape* ShapeOf(const Tensor* tensor) { return tensor ? &tensor->GetShape() : nullptr; }
    static ge::graphStatus Set(uint64_t& field, uint64_t value) {
        field = value;
        return ge::GRAPH_SUCCESS;
    }

    const void* compile_info_;
    TilingData data_;
    uint64_t key_ = 0;
    uint64_t blocks_ = 0;
    uint64_t schedule_mode_ = 0;
    uint64_t needs_atomic_ = 0;
    uint64_t local_bytes_ = 0;
    size_t workspaces_[kMostWorkspaces] = {};
    size_t workspace_count_ = 0;
};
}  // namespace gert
