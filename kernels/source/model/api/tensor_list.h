// A list of tensors, which a kernel gets as a table in global memory. tensors.py lays it out.
#pragma once

#include "api/tensors.h"

namespace AscendC {

template <class T>
class TensorDesc {
public:
    void SetShapeAddr(uint64_t* shape) { shape_ = shape; }
    uint64_t GetDim() const { return dims_; }
    uint64_t GetIndex() const { return index_; }
    uint64_t GetShape(uint32_t axis) const { return shape_[axis]; }
    T* GetDataPtr() const { return data_; }

    GlobalTensor<T> GetDataObj() const {
        uint64_t count = 1;
        for (uint32_t axis = 0; axis < dims_; ++axis) {
            count *= shape_[axis];
        }
        GlobalTensor<T> tensor;
        tensor.SetGlobalBuffer(data_, count);
        return tensor;
    }

private:
    friend class ListTensorDesc;
    uint32_t dims_ = 0;
    uint32_t index_ = 0;
    uint64_t* shape_ = nullptr;
    T* data_ = nullptr;
};

class ListTensorDesc {
public:
    ListTensorDesc() = default;
    ListTensorDesc(void* table, uint32_t /*length*/ = 0, uint32_t /*shapes*/ = 0) { Init(table); }

    void Init(void* table, uint32_t /*length*/ = 0, uint32_t /*shapes*/ = 0) { table_ = static_cast<uint64_t*>(table); }
    uint32_t GetSize() const { return table_[1] >> 32; }

    template <class T>
    T* GetDataPtr(uint32_t index) const {
        if (index >= GetSize()) {
            tiletune::Abort("asks a tensor list for more tensors than it has");
        }
        return reinterpret_cast<T**>(reinterpret_cast<uint8_t*>(table_) + table_[0])[index];
    }

    template <class T>
    void GetDesc(TensorDesc<T>& desc, uint32_t index) const {
        desc.data_ = GetDataPtr<T>(index);
        desc.index_ = index;
        const uint64_t* entry = table_ + 1;
        for (; index > 0; --index) {
            entry += 1 + (static_cast<uint32_t>(*entry) == 0 ? 1 : static_cast<uint32_t>(*entry));
        }
        desc.dims_ = static_cast<uint32_t>(*entry);
        __builtin_memcpy(desc.shape_, entry + 1, desc.dims_ * sizeof(uint64_t));
    }

private:
    uint64_t* table_ = nullptr;
};

}  // namespace AscendC
