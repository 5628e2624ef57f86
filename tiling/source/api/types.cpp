#include "types.h"

namespace ge {
namespace {
int BitsOf(DataType type) {
#define TILETUNE_BITS(name, number, bits) type == DT_##name ? bits:
    return TILETUNE_DATA_TYPES(TILETUNE_BITS) 0;
#undef TILETUNE_BITS
}
}  // namespace

const std::vector<int64_t> UNKNOWN_SHAPE = {UNKNOWN_DIM};     // NOLINT(bugprone-throwing-static-initialization)
const std::vector<int64_t> UNKNOWN_RANK = {UNKNOWN_DIM_NUM};  // NOLINT(bugprone-throwing-static-initialization)

int GetSizeByDataType(DataType type) {
    const int bits = BitsOf(type);
    if (bits == 0) {
        return -1;
    }
    return bits < 8 ? kDataTypeSizeBitOffset + bits : bits / 8;
}

int64_t GetSizeInBytes(int64_t elements, DataType type) {
    const int bits = BitsOf(type);
    return elements < 0 || bits == 0 ? -1 : (elements * bits + 7) / 8;
}

const char* GetFormatName(Format format) {
#define TILETUNE_NAME(name, number) GetPrimaryFormat(format) == number ? #name:
    return TILETUNE_FORMATS(TILETUNE_NAME) "UNKNOWN";
#undef TILETUNE_NAME
}

AscendString::AscendString(const char* text) : text_(text == nullptr ? "" : text) {}
const char* AscendString::GetString() const { return text_.c_str(); }
size_t AscendString::GetLength() const { return text_.size(); }
bool AscendString::operator==(const AscendString& other) const { return text_ == other.text_; }

bool TypeUtils::GetDataTypeLength(DataType type, uint32_t& bytes) {
    const int size = GetSizeByDataType(type);
    if (size > 0) {
        bytes = size;
    }
    return size > 0;
}

std::string TypeUtils::DataTypeToSerialString(DataType type) {
#define TILETUNE_NAME(name, number, bits) type == DT_##name ? "DT_" #name:
    return type == DT_BF16 ? "DT_BFLOAT16" : TILETUNE_DATA_TYPES(TILETUNE_NAME) "UNDEFINED";
#undef TILETUNE_NAME
}

std::string TypeUtils::FormatToSerialString(Format format) { return GetFormatName(format); }
AscendString TypeUtils::DataTypeToAscendString(DataType type) { return DataTypeToSerialString(type).c_str(); }
AscendString TypeUtils::FormatToAscendString(Format format) { return GetFormatName(format); }

Shape::Shape() = default;
Shape::Shape(const std::vector<int64_t>& dims) : dims_(dims) {}
size_t Shape::GetDimNum() const { return dims_.size(); }
int64_t Shape::GetDim(size_t axis) const { return axis < dims_.size() ? dims_[axis] : 0; }
std::vector<int64_t> Shape::GetDims() const { return dims_; }

graphStatus Shape::SetDim(size_t axis, int64_t size) {
    if (axis >= dims_.size()) {
        return GRAPH_FAILED;
    }
    dims_[axis] = size;
    return GRAPH_SUCCESS;
}

int64_t Shape::GetShapeSize() const {
    int64_t elements = dims_.empty() ? 0 : 1;
    for (const int64_t size : dims_) {
        elements *= size;
    }
    return elements;
}
}  // namespace ge
