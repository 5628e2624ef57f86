// The arithmetic, shape and platform helpers that the vendor's operators share.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <memory>
#include <string>
#include <type_traits>
#include <vector>

#include "context.h"
#include "log.h"

#define ASCENDC_EXTERN_C

namespace Ops::Base {
// A divisor of 0 leaves a quotient as it was, and makes an aligned value 0.
template <typename T>
auto FloorDiv(T value, T divisor) -> std::enable_if_t<std::is_integral_v<T>, T> {
    return divisor == 0 ? value : value / divisor;
}

template <typename T>
auto CeilDiv(T value, T divisor) -> std::enable_if_t<std::is_integral_v<T>, T> {
    const bool rounds_up = divisor != 0 && value % divisor != 0 && (value < 0) == (divisor < 0);
    return Base::FloorDiv(value, divisor) + (rounds_up ? 1 : 0);
}

template <typename T>
auto FloorAlign(T value, T unit) -> std::enable_if_t<std::is_integral_v<T>, T> {
    return Base::FloorDiv(value, unit) * unit;
}

template <typename T>
auto CeilAlign(T value, T unit) -> std::enable_if_t<std::is_integral_v<T>, T> {
    T aligned = 0;
    return __builtin_mul_overflow(Base::CeilDiv(value, unit), unit, &aligned) ? std::numeric_limits<T>::max() : aligned;
}

template <typename T>
auto IsFloatEqual(T first, T second) -> std::enable_if_t<std::is_floating_point_v<T>, bool> {
    return first == second || std::fabs(first - second) <= std::numeric_limits<T>::epsilon();
}

uint64_t LastPow2(uint64_t value);

std::string ToString(ge::DataType type);
std::string ToString(ge::Format format);
std::string ToString(const gert::Shape& shape);
std::string ToString(const std::vector<const gert::Shape*>& shapes);

inline const char* GetSafeStr(const char* text) { return text; }
inline const char* GetSafeStr(const std::string& text) { return text.c_str(); }
template <typename Who>
const char* GetOpInfo(const Who&) {
    return "";
}

void SetUnknownRank(gert::Shape& shape);
bool IsUnknownRank(const gert::Shape& shape);
void SetUnknownShape(int64_t rank, gert::Shape& shape);
bool IsUnknownShape(const gert::Shape& shape);
bool CheckAxisBounds(int64_t rank, int64_t axis);
const gert::Shape& EnsureNotScalar(const gert::Shape& shape);
bool BroadcastShape(const gert::Shape* first, const gert::Shape* second, gert::Shape* result);
bool BroadcastShape(const std::vector<const gert::Shape*>& shapes, gert::Shape* result);
ge::graphStatus InferShape4Elewise(gert::InferShapeContext* context);
ge::graphStatus InferShape4Broadcast(gert::InferShapeContext* context);
ge::graphStatus InferShape4Broadcast(gert::InferShapeContext* context, size_t inputs);
ge::graphStatus InferShape4Reduce(gert::InferShapeContext* context);
ge::graphStatus ReducedShape(const gert::Shape& shape, const std::vector<int64_t>& axes, bool keeps_axes,
                             gert::Shape& result);

template <typename T>
ge::graphStatus ReduceDimsWithKeepDims(const gert::Shape* shape, const T* axes, int32_t count, gert::Shape* result) {
    return ReducedShape(*shape, {axes, axes + count}, true, *result);
}

template <typename T>
ge::graphStatus ReduceDimsWithoutKeepDims(const gert::Shape* shape, const T* axes, int32_t count, gert::Shape* result) {
    return ReducedShape(*shape, {axes, axes + count}, false, *result);
}

// The values of an input of 32-bit or 64-bit integers.
bool GetConstIntToShape(const gert::ExtendedKernelContext* context, int64_t index, gert::Shape& values);

template <typename T>
bool GetConstInt(const gert::ExtendedKernelContext* context, int64_t index, T& value) {
    gert::Shape values;
    if (!GetConstIntToShape(context, index, values) || values.IsScalar()) {
        return false;
    }
    value = static_cast<T>(values[0]);
    return true;
}

template <typename T>
bool GetValueToShape(const gert::Tensor* tensor, gert::Shape& shape) {
    const T* values = tensor->GetData<T>();
    shape.SetScalar();
    for (int64_t index = 0; values != nullptr && index < tensor->GetShapeSize(); ++index) {
        shape.AppendDim(values[index]);
    }
    return values != nullptr;
}

inline bool IsRegbaseSocVersion(const gert::ExtendedKernelContext*) { return false; }
inline uint32_t GetAivCoreNum(const void*) { return tiletune::ThePlatform().vector_cores; }
inline uint32_t GetAicCoreNum(const void*) { return tiletune::ThePlatform().cube_cores; }
uint32_t GetUbSize(const void* context);
uint32_t GetWorkspaceSize(const void* context);
inline uint32_t GetUbBlockSize(const void*) { return 32; }
inline uint32_t GetVRegSize(const void*) { return 256; }
inline uint32_t GetCacheLineSize(const void*) { return 256; }
inline uint32_t GetSectorCacheLineSize(const void*) { return 128; }
inline uint32_t GetNddmaDcacheSize(const void*) { return 8192; }
inline uint32_t GetSimtMaxThreadNum(const void*) { return 2048; }
}  // namespace Ops::Base
