// Shapes, tensors and attributes, as a context hands them out.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <limits>
#include <string>
#include <vector>

#include "types.h"

namespace gert {
struct Shape {
    static constexpr size_t kMaxDimNum = 25;
    static constexpr int64_t kInvalidDimValue = std::numeric_limits<int64_t>::min();

    Shape() = default;
    Shape(const std::initializer_list<int64_t>& sizes);
    bool operator==(const Shape& other) const;
    bool operator!=(const Shape& other) const { return !(*this == other); }
    int64_t GetShapeSize() const;
    bool IsScalar() const { return rank_ == 0; }
    void SetScalar() { SetDimNum(0); }
    size_t GetDimNum() const { return rank_; }
    void SetDimNum(size_t rank);
    int64_t GetDim(size_t axis) const { return axis < kMaxDimNum ? sizes_[axis] : kInvalidDimValue; }
    void SetDim(size_t axis, int64_t size);
    Shape& AppendDim(int64_t size);
    const int64_t& operator[](size_t axis) const { return sizes_[axis]; }
    int64_t& operator[](size_t axis) { return sizes_[axis]; }

    bool awaits_rank = false;  // tells an output that inference left alone from one that it made a scalar

private:
    size_t rank_ = 0;
    int64_t sizes_[kMaxDimNum] = {};
};

struct StorageShape {
    StorageShape() = default;
    StorageShape(const std::initializer_list<int64_t>& origin, const std::initializer_list<int64_t>& storage)
        : origin_(origin), storage_(storage) {}
    const Shape& GetOriginShape() const { return origin_; }
    const Shape& GetStorageShape() const { return storage_; }
    const Shape& GetShape() const { return origin_; }
    Shape& MutableOriginShape() { return origin_; }
    Shape& MutableStorageShape() { return storage_; }
    bool operator==(const StorageShape& other) const { return origin_ == other.origin_ && storage_ == other.storage_; }
    bool operator!=(const StorageShape& other) const { return !(*this == other); }

private:
    Shape origin_;
    Shape storage_;
};

struct StorageFormat {
    ge::Format format = ge::FORMAT_ND;
    ge::Format GetOriginFormat() const { return format; }
    ge::Format GetStorageFormat() const { return format; }
};

class CompileTimeTensorDesc {
public:
    ge::DataType GetDataType() const { return type_; }
    void SetDataType(ge::DataType type) { type_ = type; }
    const StorageFormat& GetFormat() const { return format_; }
    ge::Format GetOriginFormat() const { return format_.format; }
    ge::Format GetStorageFormat() const { return format_.format; }
    void SetStorageFormat(ge::Format format) { format_.format = format; }

private:
    ge::DataType type_ = ge::DT_UNDEFINED;
    StorageFormat format_;
};

enum TensorPlacement { kOnDeviceHbm, kOnHost, kFollowing };

class Tensor : public CompileTimeTensorDesc {
public:
    const StorageShape& GetShape() const { return shape_; }
    StorageShape& GetShape() { return shape_; }
    const Shape& GetOriginShape() const { return shape_.GetOriginShape(); }
    const Shape& GetStorageShape() const { return shape_.GetStorageShape(); }
    int64_t GetShapeSize() const { return GetStorageShape().GetShapeSize(); }
    size_t GetSize() const { return ge::GetSizeInBytes(GetShapeSize(), GetDataType()); }
    TensorPlacement GetPlacement() const { return values == nullptr ? kOnDeviceHbm : kOnHost; }
    const void* GetAddr() const;
    template <typename T>
    const T* GetData() const {
        return static_cast<const T*>(GetAddr());
    }

    const char* name = "";
    const void* values = nullptr;
    bool needs_values = false;  // the operator declares that its host reads them

private:
    StorageShape shape_;
};

class ContinuousVector {
public:
    size_t GetSize() const { return size; }
    size_t GetCapacity() const { return size; }
    const void* GetData() const { return data; }

    size_t size = 0;
    const void* data = nullptr;
};

template <typename T>
class TypedContinuousVector : public ContinuousVector {
public:
    // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): as in the toolkit
    const T* GetData() const { return static_cast<const T*>(data); }
};

class ContinuousVectorVector {
public:
    size_t GetSize() const { return size; }
    const ContinuousVector* Get(size_t index) const { return index < size ? &lists[index] : nullptr; }

    size_t size = 0;
    const ContinuousVector* lists = nullptr;
};

class RuntimeAttrs {
public:
    template <typename T>
    const T* GetAttrPointer(size_t index) const {
        return static_cast<const T*>(At(index));
    }
    const int64_t* GetInt(size_t index) const;
    const float* GetFloat(size_t index) const;
    const bool* GetBool(size_t index) const;
    const char* GetStr(size_t index) const;
    const TypedContinuousVector<int64_t>* GetListInt(size_t index) const;
    const TypedContinuousVector<float>* GetListFloat(size_t index) const;
    const ContinuousVectorVector* GetListListInt(size_t index) const;
    size_t GetAttrNum() const;

    std::vector<const void*> values;

private:
    const void* At(size_t index) const;
};

// Ranges are for graphs whose shapes are not known yet. Code that infers them compiles, and is never called.
template <typename T>
class Range {
public:
    Range() = default;
    Range(T* least, T* most) : least_(least), most_(most) {}
    T* GetMin() const { return least_; }
    T* GetMax() const { return most_; }
    void SetMin(T* least) { least_ = least; }
    void SetMax(T* most) { most_ = most; }

private:
    T* least_ = nullptr;
    T* most_ = nullptr;
};
using TensorRange = Range<Tensor>;
}  // namespace gert
