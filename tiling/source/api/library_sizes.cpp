// The temporary UB of elementwise routines, broadcasts and reductions.
#include <algorithm>

#include "helpers.h"
#include "library.h"

namespace {
using Ops::Base::CeilAlign;
using Ops::Base::CeilDiv;
using Ops::Base::LastPow2;

constexpr uint32_t kBlockBytes = 32;
constexpr uint32_t kRepeatBytes = 256;

uint32_t Elements(const ge::Shape& shape) { return shape.GetShapeSize(); }

// A tree of additions first folds its input onto the largest power of two below its length.
uint32_t Folded(uint32_t length) { return LastPow2(std::max(length, 2U) - 1); }
}  // namespace

void tiletune::Temporaries::Sizes(const ge::Shape& shape, uint32_t element_bytes, uint32_t& most,
                                  uint32_t& least) const {
    least = For(element_bytes) * kRepeatBytes;
    most = std::max(least, For(element_bytes) * Elements(shape) * element_bytes);
}

namespace AscendC {
void GetAscendQuantMaxMinTmpSize(const ge::Shape& shape, uint32_t /*element_bytes*/, uint32_t& most, uint32_t& least) {
    least = 2 * kRepeatBytes;
    most = std::max(least, CeilAlign(2 * Elements(shape), kBlockBytes));
}

void GetClampMaxMinTmpSize(const ge::Shape& shape, uint32_t element_bytes, bool /*reuses_source*/, uint32_t& most,
                           uint32_t& least) {
    least = kRepeatBytes / element_bytes;
    most = std::max(least, Elements(shape));
}

// It works in 32 bits, whatever its input.
bool GetExpMaxMinTmpSize(const ge::Shape& shape, uint32_t element_bytes, bool reuses_source, uint32_t& most,
                         uint32_t& least) {
    const uint32_t copies = tiletune::Temporaries{4, reuses_source ? 2U : 3U}.For(element_bytes);
    tiletune::Temporaries{copies, copies}.Sizes(shape, sizeof(float), most, least);
    return true;
}

void GetRoundMaxMinTmpSize(const platform_ascendc::PlatformAscendC& /*chip*/, const ge::Shape& shape,
                           uint32_t element_bytes, bool /*reuses_source*/, uint32_t& most, uint32_t& least) {
    tiletune::Temporaries{1, 0}.Sizes(shape, element_bytes, most, least);
}

void GetSwiGLUMaxMinTmpSize(const ge::Shape& shape, uint32_t element_bytes, uint32_t& most, uint32_t& least,
                            bool /*reuses_source*/) {
    tiletune::Temporaries{6, 0}.Sizes(shape, element_bytes, most, least);
}

void GetSumMaxMinTmpSize(uint32_t length, uint32_t element_bytes, bool /*reuses_source*/, uint32_t& most,
                         uint32_t& least) {
    most = least = CeilAlign(CeilDiv(length * element_bytes, kRepeatBytes) * element_bytes, kBlockBytes);
}

void GetMeanMaxMinTmpSize(uint32_t length, uint32_t element_bytes, uint32_t sum_bytes, bool /*reuses_source*/,
                          uint32_t& most, uint32_t& least) {
    const uint32_t widened = sum_bytes > element_bytes ? CeilAlign(length, 16U) * sum_bytes : 0;
    most = least = widened + CeilAlign(CeilDiv(length * std::max(element_bytes, sum_bytes), kRepeatBytes), kBlockBytes);
}

uint32_t GetGeluMinTmpSize(const ge::Shape& /*shape*/, uint32_t /*element_bytes*/) { return 3 * kRepeatBytes; }

uint32_t GetGeluMaxTmpSize(const ge::Shape& shape, uint32_t /*element_bytes*/) {
    return 3 * std::max<uint32_t>(kRepeatBytes, Elements(shape) * sizeof(float));
}

void GetGeluMaxMinTmpSize(const ge::Shape& shape, uint32_t element_bytes, uint32_t& most, uint32_t& least) {
    most = GetGeluMaxTmpSize(shape, element_bytes);
    least = GetGeluMinTmpSize(shape, element_bytes);
}

void GetPowerMaxMinTmpSize(const ge::Shape& base, const ge::Shape& exponent, bool is_integer, uint32_t element_bytes,
                           bool /*reuses_source*/, uint32_t& most, uint32_t& least) {
    const auto is_scalar = [](const ge::Shape& shape) { return shape.GetDimNum() == 1 && shape.GetDim(0) == 1; };
    const bool is_wide = element_bytes == sizeof(float);
    const uint32_t for_scalar = is_scalar(base) || is_scalar(exponent) ? 1 : 0;
    const uint32_t copies = is_integer ? 6 + for_scalar : is_wide ? 4 + for_scalar : 14;
    const uint32_t extra = is_integer ? 0 : kRepeatBytes;
    const uint32_t smallest = is_wide ? kRepeatBytes : kRepeatBytes / 2;
    least = copies * (is_integer ? kRepeatBytes : smallest) + extra;
    most = copies * std::max(smallest, Elements(is_scalar(base) ? exponent : base) * element_bytes) + extra;
}

void GetBroadCastMaxMinTmpSize(const platform_ascendc::PlatformAscendC& /*chip*/, const ge::Shape& source,
                               const ge::Shape& target, uint32_t element_bytes, bool /*reuses_source*/, uint32_t& most,
                               uint32_t& least) {
    // Bytes are widened to 16 bits and narrowed again.
    const bool is_widened = element_bytes == 1;
    const uint32_t widened = is_widened ? 2 * (CeilAlign(Elements(source), 16U) + CeilAlign(Elements(target), 16U)) : 0;
    if (Elements(source) == Elements(target) || Elements(source) == 1) {
        most = least = is_widened ? widened + kBlockBytes : 0;
        return;
    }
    if (source.GetDim(1) != 1) {
        most = least = widened + kBlockBytes;
        return;
    }
    const uint32_t bytes = std::max(element_bytes, 2U);
    const uint32_t rows = target.GetDim(0);
    const uint32_t row_bytes = target.GetDim(1) * bytes;
    const uint32_t padded_row = row_bytes % kBlockBytes == 0 ? 0 : CeilAlign(row_bytes, kBlockBytes);
    least = widened + kBlockBytes / bytes * (kBlockBytes + padded_row);
    most = widened + CeilAlign(rows, 8U) * kBlockBytes + rows * padded_row;
}

void GetReduceSumMaxMinTmpSize(const ge::Shape& shape, ge::DataType /*type*/, ReducePattern pattern, bool /*is_padded*/,
                               bool reuses_source, uint32_t& most, uint32_t& least) {
    const uint32_t rows = shape.GetDim(0);
    const uint32_t columns = shape.GetDim(1);
    uint32_t floats = Folded(rows) * CeilAlign(columns, 8U);
    if (pattern == ReducePattern::AR) {
        floats = columns <= 64 ? 0 : rows * (rows > 1 ? Folded(columns) : LastPow2(columns));
    }
    most = least = reuses_source ? 0 : floats * sizeof(float);
}

void GetReduceMaxMaxMinTmpSize(const ge::Shape& shape, ge::DataType type, ReducePattern pattern, bool /*is_padded*/,
                               bool reuses_source, uint32_t& most, uint32_t& least) {
    const uint32_t rows = shape.GetDim(0);
    const uint32_t row_bytes = ge::GetSizeInBytes(shape.GetDim(1), type);
    uint32_t bytes = Folded(rows) * CeilAlign(row_bytes, kBlockBytes);
    if (pattern == ReducePattern::AR) {
        bytes = row_bytes <= kBlockBytes ? 0 : rows * (row_bytes < kRepeatBytes ? kBlockBytes : kRepeatBytes);
    }
    most = least = reuses_source ? 0 : bytes;
}
}  // namespace AscendC
