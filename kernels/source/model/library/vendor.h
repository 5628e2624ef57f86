// What the vendor's own library needs beneath it, beyond the API that kernels use.
#pragma once

#include "kernel_operator.h"

#define __ASCENDC_INCLUDE_INTERNAL_HEADERS__
#define CHECK_FUNC_HIGHLEVEL_API(...)
#define ASCENDC_REPORT_NOT_SUPPORT(...)
#define ASCENDC_REPORT_CHECK_ERROR(...)
#define ASCENDC_CHECK_VALUE_RANGE(...)

namespace AscendC {

constexpr uint32_t TWO_OF_STACK_BUFFER = 2;
constexpr uint32_t THREE_OF_STACK_BUFFER = 3;
constexpr uint32_t MIN_BLOCK_LEN = 1;
constexpr uint8_t REDUCEV2_MODE_ONE = 1;
constexpr uint8_t REDUCEV2_MODE_TWO = 2;
constexpr uint8_t REDUCEV2_MODE_THREE = 3;
constexpr uint8_t REDUCEV2_MODE_SEVEN = 7;

enum class CLAMPMODE : uint8_t { CLAMP_MAX, CLAMP_MIN };

union NotNumUnion {
    float f;
    uint32_t i;
};

}  // namespace AscendC
