// Status codes, element types and formats. Their numbers reach tiling data, so they are the toolkit's.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace ge {
using char_t = char;
using float32_t = float;
using float64_t = double;
using graphStatus = uint32_t;
using Status = uint32_t;

constexpr graphStatus GRAPH_SUCCESS = 0;
constexpr graphStatus GRAPH_FAILED = 0xFFFFFFFF;
constexpr graphStatus GRAPH_PARAM_INVALID = 50331649;
constexpr graphStatus GRAPH_PARAM_OUT_OF_RANGE = 50331644;
constexpr graphStatus GRAPH_NULL_PTR = 50331538;
constexpr Status SUCCESS = 0;
constexpr Status FAILED = 0xFFFFFFFF;

constexpr int64_t UNKNOWN_DIM = -1;
constexpr int64_t UNKNOWN_DIM_NUM = -2;
extern const std::vector<int64_t> UNKNOWN_SHAPE;
extern const std::vector<int64_t> UNKNOWN_RANK;
constexpr int32_t kDataTypeSizeBitOffset = 1000;  // the size of a type of under a byte is this plus its bits

// Name, number, bits.
// clang-format off
#define TILETUNE_DATA_TYPES(X) \
    X(FLOAT, 0, 32) X(FLOAT16, 1, 16) X(INT8, 2, 8) X(INT32, 3, 32) X(UINT8, 4, 8) X(INT16, 6, 16) X(UINT16, 7, 16) \
    X(UINT32, 8, 32) X(INT64, 9, 64) X(UINT64, 10, 64) X(DOUBLE, 11, 64) X(BOOL, 12, 8) X(STRING, 13, 0) \
    X(DUAL_SUB_INT8, 14, 8) X(DUAL_SUB_UINT8, 15, 8) X(COMPLEX64, 16, 64) X(COMPLEX128, 17, 128) X(QINT8, 18, 8) \
    X(QINT16, 19, 16) X(QINT32, 20, 32) X(QUINT8, 21, 8) X(QUINT16, 22, 16) X(RESOURCE, 23, 64) X(STRING_REF, 24, 0) \
    X(DUAL, 25, 40) X(VARIANT, 26, 64) X(BF16, 27, 16) X(UNDEFINED, 28, 0) X(INT4, 29, 4) X(UINT1, 30, 1) \
    X(INT2, 31, 2) X(UINT2, 32, 2) X(COMPLEX32, 33, 32) X(HIFLOAT8, 34, 8) X(FLOAT8_E5M2, 35, 8) \
    X(FLOAT8_E4M3FN, 36, 8) X(FLOAT8_E8M0, 37, 8) X(FLOAT6_E3M2, 38, 6) X(FLOAT6_E2M3, 39, 6) X(FLOAT4_E2M1, 40, 4) \
    X(FLOAT4_E1M2, 41, 4) X(HIFLOAT4, 42, 4)

// Name, number.
#define TILETUNE_FORMATS(X) \
    X(NCHW, 0) X(NHWC, 1) X(ND, 2) X(NC1HWC0, 3) X(FRACTAL_Z, 4) X(NC1HWC0_C04, 12) X(FRACTAL_Z_C04, 13) X(CHWN, 14) \
    X(HWCN, 16) X(C1HWNCoC0, 25) X(MD, 26) X(NDHWC, 27) X(FRACTAL_ZZ, 28) X(FRACTAL_NZ, 29) X(NCDHW, 30) X(DHWCN, 31) \
    X(NDC1HWC0, 32) X(FRACTAL_Z_3D, 33) X(CN, 34) X(NC, 35) X(DHWNC, 36) X(FRACTAL_ZN_LSTM, 38) X(RESERVED, 40) \
    X(ALL, 41) X(NULL, 42) X(ND_RNN_BIAS, 43) X(FRACTAL_ZN_RNN, 44) X(NCL, 47) X(C1HWC0, 49) X(FRACTAL_NZ_C0_16, 50) \
    X(FRACTAL_NZ_C0_32, 51) X(FRACTAL_NZ_C0_2, 52) X(FRACTAL_NZ_C0_4, 53) X(FRACTAL_NZ_C0_8, 54) X(END, 55) X(MAX, 255)
// clang-format on

#define TILETUNE_ENUMERATE(name, number, bits) DT_##name = number,
enum DataType { TILETUNE_DATA_TYPES(TILETUNE_ENUMERATE) DT_MAX };
#undef TILETUNE_ENUMERATE

#define TILETUNE_ENUMERATE(name, number) FORMAT_##name = number,
enum Format { TILETUNE_FORMATS(TILETUNE_ENUMERATE) };
#undef TILETUNE_ENUMERATE

int GetSizeByDataType(DataType type);
int64_t GetSizeInBytes(int64_t elements, DataType type);
const char* GetFormatName(Format format);
inline int32_t GetPrimaryFormat(int32_t format) { return format & 0xFF; }
inline int32_t GetSubFormat(int32_t format) { return (format >> 8) & 0xFFFF; }

class AscendString {
public:
    AscendString(const char* text = "");
    const char* GetString() const;
    size_t GetLength() const;
    bool operator==(const AscendString& other) const;

private:
    std::string text_;
};

class TypeUtils {
public:
    static bool GetDataTypeLength(DataType type, uint32_t& bytes);
    static std::string DataTypeToSerialString(DataType type);
    static std::string FormatToSerialString(Format format);
    static AscendString DataTypeToAscendString(DataType type);
    static AscendString FormatToAscendString(Format format);
};

// What the library's tiling functions take.
class Shape {
public:
    Shape();
    explicit Shape(const std::vector<int64_t>& dims);
    size_t GetDimNum() const;
    int64_t GetDim(size_t axis) const;
    graphStatus SetDim(size_t axis, int64_t size);
    std::vector<int64_t> GetDims() const;
    int64_t GetShapeSize() const;

private:
    std::vector<int64_t> dims_;
};
}  // namespace ge

// The same numbers for template keys, which kernels share.
#define TILETUNE_ENUMERATE(name, number, bits) C_DT_##name = number,
enum C_DataType { TILETUNE_DATA_TYPES(TILETUNE_ENUMERATE) C_DT_MAX };
#undef TILETUNE_ENUMERATE

#define TILETUNE_ENUMERATE(name, number) C_FORMAT_##name = number,
enum C_Format { TILETUNE_FORMATS(TILETUNE_ENUMERATE) };
#undef TILETUNE_ENUMERATE
