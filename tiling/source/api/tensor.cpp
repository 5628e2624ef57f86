#include "tensor.h"

#include <algorithm>

#include "log.h"

namespace gert {
Shape::Shape(const std::initializer_list<int64_t>& sizes) {
    for (const int64_t size : sizes) {
        AppendDim(size);
    }
}

bool Shape::operator==(const Shape& other) const {
    return rank_ == other.rank_ && std::equal(sizes_, sizes_ + rank_, other.sizes_);
}

int64_t Shape::GetShapeSize() const {
    int64_t elements = 1;
    for (size_t axis = 0; axis < rank_; ++axis) {
        if (__builtin_mul_overflow(elements, sizes_[axis], &elements)) {
            return kInvalidDimValue;
        }
    }
    return elements;
}

void Shape::SetDimNum(size_t rank) {
    rank_ = rank;
    awaits_rank = false;
}

void Shape::SetDim(size_t axis, int64_t size) {
    if (axis < kMaxDimNum) {
        sizes_[axis] = size;
        rank_ = std::max(rank_, axis);  // as in the toolkit, the rank stops short of the new axis
    }
}

Shape& Shape::AppendDim(int64_t size) {
    if (rank_ < kMaxDimNum) {
        sizes_[rank_++] = size;
    }
    return *this;
}

const void* Tensor::GetAddr() const {
    if (values == nullptr && GetShapeSize() != 0) {
        // A host may go on without values that it was promised, and its tiling would then be for another call.
        const std::string lack = std::string("it reads the values of the input ") + name +
                                 ", and none are given: " + "pass them as an attribute of that name";
        if (needs_values) {
            tiletune::Stop(lack);
        }
        tiletune::LogError(nullptr, 0, "%s", lack.c_str());
    }
    return values;
}

const void* RuntimeAttrs::At(size_t index) const { return index < values.size() ? values[index] : nullptr; }
size_t RuntimeAttrs::GetAttrNum() const { return values.size(); }
const int64_t* RuntimeAttrs::GetInt(size_t index) const { return GetAttrPointer<int64_t>(index); }
const float* RuntimeAttrs::GetFloat(size_t index) const { return GetAttrPointer<float>(index); }
const bool* RuntimeAttrs::GetBool(size_t index) const { return GetAttrPointer<bool>(index); }
const char* RuntimeAttrs::GetStr(size_t index) const { return GetAttrPointer<char>(index); }

const TypedContinuousVector<int64_t>* RuntimeAttrs::GetListInt(size_t index) const {
    return GetAttrPointer<TypedContinuousVector<int64_t>>(index);
}

const TypedContinuousVector<float>* RuntimeAttrs::GetListFloat(size_t index) const {
    return GetAttrPointer<TypedContinuousVector<float>>(index);
}

const ContinuousVectorVector* RuntimeAttrs::GetListListInt(size_t index) const {
    return GetAttrPointer<ContinuousVectorVector>(index);
}
}  // namespace gert
