// What the device's compiler provides: qualifiers, the chip's macros, and a few built-in names.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <tuple>
#include <type_traits>
#include <utility>

#include "api/calls.h"

#define __CCE_AICORE__ 220
#define __NPU_ARCH__ 2201
#define __DAV_C220_VEC__ 1
#define __DAV_VEC__ 1

#define __aicore__
#define __global__
#define __vector__
#define __host__
#define __host_aicore__
#define __gm__
#define __ubuf__
#define __mix__(...)
#define __schedmode__(...)
#define __in_pipe__(...)
#define __out_pipe__(...)
#define __inout_pipe__(...)
#define __sync_alias__
#define __check_sync_alias__
#define __forceinline__ inline
#define __BLOCK_LOCAL__
#define __ASC_USE_RESERVED_UBUF__(...)
#define __bf16 bfloat16_t
#define GM_ADDR uint8_t*

#define ASCEND_IS_AIV constexpr(true)
#define ASCEND_IS_AIC constexpr(false)
#define ASCEND_IS_NOT_AIV constexpr(false)
#define ASCEND_IS_NOT_AIC constexpr(true)
#define likely(condition) (condition)
#define unlikely(condition) (condition)

// A release build for the device leaves these out.
#define ASSERT(...)
#define ASCENDC_ASSERT(...)
#define ASCENDC_DEBUG_ASSERT(...)
#define KERNEL_LOG(...)
#define DEBUG_CODE(...)
#define PRELOAD(...)
#define TRACE_START(...)
#define TRACE_STOP(...)

#define ascendc_assert(condition, ...) ((condition) ? void() : tiletune::Abort("an assertion fails: " #condition))
#undef assert
#define assert(...) ascendc_assert(__VA_ARGS__)

// The vendor's numbers for dtypes and formats, which ORIG_DTYPE_X and FORMAT_X expand to.
#define DT_FLOAT 0
#define DT_FLOAT16 1
#define DT_INT8 2
#define DT_INT32 3
#define DT_UINT8 4
#define DT_INT16 6
#define DT_UINT16 7
#define DT_UINT32 8
#define DT_INT64 9
#define DT_UINT64 10
#define DT_DOUBLE 11
#define DT_BOOL 12
#define DT_STRING 13
#define DT_COMPLEX64 16
#define DT_COMPLEX128 17
#define DT_BF16 27
#define DT_UNDEFINED 28
#define DT_INT4 29
#define DT_UINT1 30
#define DT_COMPLEX32 33
#define DT_HIFLOAT8 34
#define DT_FLOAT8_E5M2 35
#define DT_FLOAT8_E4M3FN 36
#define DT_FLOAT8_E8M0 37
#define DT_FLOAT4_E2M1 40
#define DT_FLOAT4_E1M2 41
#define FORMAT_NCHW 0
#define FORMAT_NHWC 1
#define FORMAT_ND 2
#define FORMAT_NC1HWC0 3
#define FORMAT_FRACTAL_Z 4
#define FORMAT_NDHWC 27
#define FORMAT_FRACTAL_NZ 29
#define FORMAT_NCDHW 30
#define FORMAT_NDC1HWC0 32

using float32_t = float;
using float16_t = half;

enum pipe_t : uint8_t { PIPE_S, PIPE_V, PIPE_M, PIPE_MTE1, PIPE_MTE2, PIPE_MTE3, PIPE_ALL, PIPE_FIX };
enum event_t : int32_t { EVENT_ID0, EVENT_ID1, EVENT_ID2, EVENT_ID3, EVENT_ID4, EVENT_ID5, EVENT_ID6, EVENT_ID7 };

namespace tiletune::builtin {

// The empty pack lets a kernel's own min and max win.
template <class A, class B, class... None>
constexpr auto min(A a, B b, None...) {
    using Common = std::conditional_t<std::is_same_v<A, B>, A, decltype(a + b)>;
    return static_cast<Common>(b < a ? static_cast<Common>(b) : static_cast<Common>(a));
}

template <class A, class B, class... None>
constexpr auto max(A a, B b, None...) {
    using Common = std::conditional_t<std::is_same_v<A, B>, A, decltype(a + b)>;
    return static_cast<Common>(a < b ? static_cast<Common>(b) : static_cast<Common>(a));
}

}  // namespace tiletune::builtin

using namespace tiletune::builtin;
using std::abs;
using std::sqrt;

namespace AscendC {

constexpr int32_t MIX = 0;
constexpr int32_t AIC = 1;
constexpr int32_t AIV = 2;

template <class A, class B>
using IsSameType = std::is_same<A, B>;
template <bool CONDITION, class A, class B>
using Conditional = std::conditional<CONDITION, A, B>;
template <class T>
using PrimT = T;
using ::int4b_t;

template <class T, class... Options>
constexpr bool SupportType() {
    return (std::is_same_v<T, Options> || ...);
}

template <class T, size_t... SIZES>
constexpr bool SupportBytes() {
    return ((sizeof(T) == SIZES) || ...);
}

namespace Std {
using namespace std;
using std::abs;
using std::sqrt;
using tiletune::builtin::max;
using tiletune::builtin::min;

template <class A, class B>
constexpr auto ceil_div(A a, B b) {
    return (a + b - 1) / b;
}

template <class A, class B>
constexpr auto ceil_division(A a, B b) {
    return ceil_div(a, b);
}

template <class A, class B>
constexpr auto ceil_align(A a, B b) {
    return ceil_div(a, b) * b;
}
}  // namespace Std

}  // namespace AscendC

constexpr int32_t g_coreType = AscendC::AIV;
