// The host side of the high-level API, with the figures of the 910B: how much temporary UB a routine needs, and its
// tiling. Hosts size their tiles by these, so any other figure would change the baseline.
#pragma once

#include <cstdint>

#include "library_structs.h"
#include "log.h"
#include "platform.h"
#include "types.h"

namespace tiletune {
// The temporary UB of an elementwise routine, in multiples of its input, for 16-bit and for 32-bit elements.
struct Temporaries {
    uint32_t narrow;
    uint32_t wide;

    uint32_t For(uint32_t element_bytes) const { return element_bytes == sizeof(float) ? wide : narrow; }
    void Sizes(const ge::Shape& shape, uint32_t element_bytes, uint32_t& most, uint32_t& least) const;
};

// How a softmax cuts its rows into groups that fit its temporary UB.
struct SoftmaxRows {
    uint32_t rows;
    uint32_t columns;
    uint32_t block_elements;
    uint32_t floats_per_row;

    // 0 for an element size that no softmax takes.
    static uint32_t BlockElements(uint32_t bytes) { return bytes == 2 || bytes == 4 ? 32 / bytes : 0; }
    static SoftmaxRows Plain(const ge::Shape& shape, uint32_t element_bytes);
    static SoftmaxRows Gradient(const ge::Shape& shape, uint32_t element_bytes, bool is_front);
    static SoftmaxRows Flash(const ge::Shape& shape, uint32_t element_bytes, uint32_t sum_bytes, bool is_basic);
    uint32_t Bytes(uint32_t row_count) const { return row_count * floats_per_row * uint32_t{sizeof(float)}; }
    uint32_t RowsWithin(uint32_t bytes) const;
    bool IsBasicBlock() const { return rows % 8 == 0 && columns % 64 == 0; }
    AscendC::tiling::SoftMaxTiling Tiling(uint32_t bytes) const;
    AscendC::tiling::SoftMaxTiling FlashTiling(uint32_t bytes, bool is_basic, uint32_t row_unit) const;
};

AscendC::tiling::LayerNormTiling LayerNormTilingOf(const ge::Shape& shape, uint32_t bytes, uint32_t element_bytes,
                                                   bool reuses_source);
AscendC::tiling::LayerNormSeparateTiling SeparateTilingOf(const ge::Shape& shape, uint32_t bytes,
                                                          uint32_t element_bytes);
AscendC::tiling::TopkTiling TopKTilingOf(int32_t inner, int32_t outer, int32_t k, int32_t element_bytes,
                                         bool has_indices, bool is_small, bool is_largest);
}  // namespace tiletune

namespace AscendC {
using TensorShape = ge::Shape;
using TensorDataType = ge::DataType;

enum class TopKMode { TOPK_NORMAL, TOPK_NSMALL };
enum class ReducePattern : uint32_t { AR, RA, R };

#define TILETUNE_FACTOR(Name, narrow, wide)                                                                       \
    inline void Get##Name##TmpBufferFactorSize(uint32_t element_bytes, uint32_t& copies, uint32_t& extra_bytes) { \
        copies = ::tiletune::Temporaries{narrow, wide}.For(element_bytes);                                        \
        extra_bytes = 0;                                                                                          \
    }
// A routine that works in place on 32-bit elements needs one copy fewer, if `saved` is 1.
#define TILETUNE_ELEMENTWISE(Name, narrow, wide, saved)                                                                \
    TILETUNE_FACTOR(Name, narrow, wide)                                                                                \
    inline void Get##Name##MaxMinTmpSize(const ge::Shape& shape, uint32_t element_bytes, bool reuses_source,           \
                                         uint32_t& most, uint32_t& least) {                                            \
        ::tiletune::Temporaries{narrow, wide - (reuses_source ? saved : 0U)}.Sizes(shape, element_bytes, most, least); \
    }

TILETUNE_ELEMENTWISE(Acos, 6, 2, 0)
TILETUNE_ELEMENTWISE(Asin, 6, 2, 0)
TILETUNE_ELEMENTWISE(Asinh, 3, 3, 0)
TILETUNE_ELEMENTWISE(Atan, 12, 5, 0)
TILETUNE_ELEMENTWISE(Atanh, 4, 1, 0)
TILETUNE_ELEMENTWISE(Ceil, 2, 1, 0)
TILETUNE_ELEMENTWISE(Cos, 8, 3, 1)
TILETUNE_ELEMENTWISE(Cosh, 6, 2, 0)
TILETUNE_ELEMENTWISE(Erf, 8, 3, 0)
TILETUNE_ELEMENTWISE(Erfc, 16, 7, 0)
TILETUNE_ELEMENTWISE(Floor, 2, 0, 0)
TILETUNE_ELEMENTWISE(Fmod, 8, 1, 0)
TILETUNE_ELEMENTWISE(Frac, 4, 0, 0)
TILETUNE_ELEMENTWISE(Log, 0, 0, 0)
TILETUNE_ELEMENTWISE(Log10, 0, 0, 0)
TILETUNE_ELEMENTWISE(Sigmoid, 1, 1, 0)
TILETUNE_ELEMENTWISE(Sign, 3, 3, 0)
TILETUNE_ELEMENTWISE(Sin, 8, 3, 1)
TILETUNE_ELEMENTWISE(Sinh, 4, 1, 0)
TILETUNE_ELEMENTWISE(Tan, 10, 4, 0)
TILETUNE_ELEMENTWISE(Tanh, 4, 1, 0)
TILETUNE_ELEMENTWISE(Trunc, 2, 1, 0)
TILETUNE_ELEMENTWISE(Xor, 1, 1, 0)
TILETUNE_FACTOR(Acosh, 2, 1)
TILETUNE_FACTOR(Clamp, 1, 1)
TILETUNE_FACTOR(Exp, 8, 3)
TILETUNE_FACTOR(Log2, 2, 0)
TILETUNE_FACTOR(SwiGLU, 6, 0)

inline constexpr auto& GetSiluTmpSize = GetLogMaxMinTmpSize;  // these need none either
inline constexpr auto& GetSwishTmpSize = GetLogMaxMinTmpSize;
void GetAscendQuantMaxMinTmpSize(const ge::Shape& shape, uint32_t element_bytes, uint32_t& most, uint32_t& least);
void GetClampMaxMinTmpSize(const ge::Shape& shape, uint32_t element_bytes, bool reuses_source, uint32_t& most,
                           uint32_t& least);
bool GetExpMaxMinTmpSize(const ge::Shape& shape, uint32_t element_bytes, bool reuses_source, uint32_t& most,
                         uint32_t& least);
void GetRoundMaxMinTmpSize(const platform_ascendc::PlatformAscendC& chip, const ge::Shape& shape,
                           uint32_t element_bytes, bool reuses_source, uint32_t& most, uint32_t& least);
void GetSwiGLUMaxMinTmpSize(const ge::Shape& shape, uint32_t element_bytes, uint32_t& most, uint32_t& least,
                            bool reuses_source);
void GetSumMaxMinTmpSize(uint32_t length, uint32_t element_bytes, bool reuses_source, uint32_t& most, uint32_t& least);
void GetMeanMaxMinTmpSize(uint32_t length, uint32_t element_bytes, uint32_t sum_bytes, bool reuses_source,
                          uint32_t& most, uint32_t& least);
uint32_t GetGeluMinTmpSize(const ge::Shape& shape, uint32_t element_bytes);
uint32_t GetGeluMaxTmpSize(const ge::Shape& shape, uint32_t element_bytes);
void GetGeluMaxMinTmpSize(const ge::Shape& shape, uint32_t element_bytes, uint32_t& most, uint32_t& least);
void GetPowerMaxMinTmpSize(const ge::Shape& base, const ge::Shape& exponent, bool is_integer, uint32_t element_bytes,
                           bool reuses_source, uint32_t& most, uint32_t& least);
void GetBroadCastMaxMinTmpSize(const platform_ascendc::PlatformAscendC& chip, const ge::Shape& source,
                               const ge::Shape& target, uint32_t element_bytes, bool reuses_source, uint32_t& most,
                               uint32_t& least);
void GetReduceSumMaxMinTmpSize(const ge::Shape& shape, ge::DataType type, ReducePattern pattern, bool is_padded,
                               bool reuses_source, uint32_t& most, uint32_t& least);
void GetReduceMaxMaxMinTmpSize(const ge::Shape& shape, ge::DataType type, ReducePattern pattern, bool is_padded,
                               bool reuses_source, uint32_t& most, uint32_t& least);
inline constexpr auto& GetReduceMeanMaxMinTmpSize = GetReduceSumMaxMinTmpSize;
inline constexpr auto& GetReduceMinMaxMinTmpSize = GetReduceMaxMaxMinTmpSize;

uint32_t GetSoftMaxMaxTmpSize(const ge::Shape& shape, uint32_t element_bytes, bool reuses_source);
uint32_t GetSoftMaxMinTmpSize(const ge::Shape& shape, uint32_t element_bytes, bool reuses_source);
uint32_t GetSoftMaxGradMaxTmpSize(const ge::Shape& shape, uint32_t element_bytes, bool is_front, bool reuses_source);
uint32_t GetSoftMaxGradMinTmpSize(const ge::Shape& shape, uint32_t element_bytes, bool is_front, bool reuses_source);
uint32_t GetSoftMaxFlashV2MaxTmpSize(const ge::Shape& shape, uint32_t element_bytes, uint32_t sum_bytes, bool is_update,
                                     bool is_basic = false, bool broadcasts = false);
uint32_t GetSoftMaxFlashV2MinTmpSize(const ge::Shape& shape, uint32_t element_bytes, uint32_t sum_bytes, bool is_update,
                                     bool is_basic = false, bool broadcasts = false);

template <typename Tiling>
void SoftMaxTilingFunc(const ge::Shape& shape, uint32_t element_bytes, uint32_t bytes, Tiling& tiling) {
    tiletune::Assign(tiling, tiletune::SoftmaxRows::Plain(shape, element_bytes).Tiling(bytes));
}

template <typename Tiling>
void SoftMaxGradTilingFunc(const ge::Shape& shape, uint32_t element_bytes, uint32_t bytes, Tiling& tiling,
                           bool is_front = false) {
    tiletune::Assign(tiling, tiletune::SoftmaxRows::Gradient(shape, element_bytes, is_front).Tiling(bytes));
}

template <typename Tiling>
void SoftMaxFlashV2TilingFunc(const ge::Shape& shape, uint32_t element_bytes, uint32_t sum_bytes, uint32_t bytes,
                              Tiling& tiling, bool /*is_update*/, bool is_basic = false, bool broadcasts = false) {
    is_basic = is_basic && tiletune::SoftmaxRows::Plain(shape, element_bytes).IsBasicBlock();
    const auto rows = tiletune::SoftmaxRows::Flash(shape, element_bytes, sum_bytes, is_basic);
    const uint32_t row_unit = broadcasts ? tiletune::SoftmaxRows::BlockElements(element_bytes) : 8;
    tiletune::Assign(tiling, rows.FlashTiling(bytes, is_basic, row_unit));
}

void GetNormalizeMaxMinTmpSize(const ge::Shape& shape, uint32_t weight_bytes, uint32_t element_bytes,
                               bool reuses_source, bool computes_rstd, bool is_only_output, uint32_t& most,
                               uint32_t& least);
void GetWelfordUpdateMaxMinTmpSize(const ge::Shape& shape, uint32_t element_bytes, uint32_t sum_bytes,
                                   bool reuses_source, bool is_in_place, uint32_t& most, uint32_t& least);
void GetWelfordFinalizeMaxMinTmpSize(const ge::Shape& shape, uint32_t element_bytes, bool reuses_source, uint32_t& most,
                                     uint32_t& least);
void GetLayerNormMaxMinTmpSize(const ge::Shape& shape, uint32_t element_bytes, bool reuses_source, uint32_t& most,
                               uint32_t& least);
void GetLayerNormMaxMinTmpSize(const ge::Shape& shape, uint32_t element_bytes, bool reuses_source, bool computes_rstd,
                               bool is_only_output, uint32_t& most, uint32_t& least);

template <typename Tiling>
void GetLayerNormNDTilingInfo(const ge::Shape& shape, uint32_t bytes, uint32_t element_bytes, bool reuses_source,
                              Tiling& tiling) {
    tiletune::Assign(tiling, tiletune::LayerNormTilingOf(shape, bytes, element_bytes, reuses_source));
}

template <typename Tiling>
void GetLayerNormNDTilingInfo(const ge::Shape& shape, uint32_t bytes, uint32_t element_bytes, bool /*reuses_source*/,
                              bool /*computes_rstd*/, Tiling& tiling) {
    tiletune::Assign(tiling, tiletune::SeparateTilingOf(shape, bytes, element_bytes));
}

bool GetTopKMaxMinTmpSize(const platform_ascendc::PlatformAscendC& chip, int32_t inner, int32_t outer,
                          bool reuses_source, bool has_indices, TopKMode mode, bool is_largest, uint32_t element_bytes,
                          uint32_t& most, uint32_t& least);

template <typename Tiling>
bool TopKTilingFunc(const platform_ascendc::PlatformAscendC& /*chip*/, int32_t inner, int32_t outer, int32_t k,
                    uint32_t element_bytes, bool has_indices, TopKMode mode, bool is_largest, Tiling& tiling) {
    const bool is_small = mode == TopKMode::TOPK_NSMALL;
    tiletune::Assign(tiling, tiletune::TopKTilingOf(inner, outer, k, static_cast<int32_t>(element_bytes), has_indices,
                                                    is_small, is_largest));
    return true;
}

// A host that names one of these still serves the calls that do not reach it.
#define TILETUNE_UNMODELLED(Name)      \
    template <typename... Arguments>   \
    uint32_t Name(Arguments&&...) {    \
        ::tiletune::Unmodelled(#Name); \
    }

TILETUNE_UNMODELLED(GetAcoshMaxMinTmpSize)
TILETUNE_UNMODELLED(GetAscendDequantMaxMinTmpSize)
TILETUNE_UNMODELLED(GetConcatTmpSize)
TILETUNE_UNMODELLED(GetCumSumMaxMinTmpSize)
TILETUNE_UNMODELLED(GetDropOutMaxMinTmpSize)
TILETUNE_UNMODELLED(GetLog2MaxMinTmpSize)
TILETUNE_UNMODELLED(GetPowerTmpBufferFactorSize)
TILETUNE_UNMODELLED(GetSelectWithBytesMaskMaxMinTmpSize)
TILETUNE_UNMODELLED(GetSortMaxMinTmpSize)
TILETUNE_UNMODELLED(GetSortTmpSize)
}  // namespace AscendC
