#include <algorithm>

#include "library.h"

namespace tiletune {
namespace {
constexpr uint32_t kRepeatFloats = 64;
constexpr uint32_t kBasicRows = 8;
constexpr uint32_t kMostBasicElements = 16384;

// A basic block is a group of rows that divides them all, and is small enough for one instruction.
uint32_t BasicGroup(const SoftmaxRows& all, uint32_t group) {
    if (group <= kBasicRows || !all.IsBasicBlock()) {
        return group;
    }
    group -= group % kBasicRows;
    while (all.rows % group != 0) {
        group -= kBasicRows;
    }
    while (group * all.columns >= kMostBasicElements) {
        group /= 2;
    }
    return group;
}

uint32_t InUnits(const SoftmaxRows& all, uint32_t group, uint32_t unit) {
    return unit < group && group < all.rows ? group - group % unit : group;
}

AscendC::tiling::SoftMaxTiling InGroupsOf(const SoftmaxRows& all, uint32_t group) {
    const uint32_t rows = all.rows;
    const uint32_t columns = all.columns;
    const uint32_t block = all.block_elements;
    const uint32_t groups = group == 0 ? 0 : rows / group;
    const uint32_t tail = group == 0 ? 0 : rows % group;
    // clang-format off
    return {rows, columns, rows * columns,
            rows, block, rows * block,
            group, columns, group * columns,
            group, block, group * block,
            groups, tail, tail * columns, tail * block};
    // clang-format on
}
}  // namespace

SoftmaxRows SoftmaxRows::Plain(const ge::Shape& shape, uint32_t element_bytes) {
    const uint32_t block = BlockElements(element_bytes);
    if (shape.GetShapeSize() <= 0 || block == 0) {
        return {};  // the vendor's library gives no size and no tiling, and working hosts go on from there
    }
    const uint32_t columns = shape.GetDim(shape.GetDimNum() - 1);
    return {static_cast<uint32_t>(shape.GetShapeSize()) / columns, columns, block, block + columns + kRepeatFloats};
}

SoftmaxRows SoftmaxRows::Gradient(const ge::Shape& shape, uint32_t element_bytes, bool is_front) {
    SoftmaxRows all = Plain(shape, element_bytes);
    if (element_bytes == 2) {
        all.floats_per_row += all.block_elements + 2 * all.columns;
    } else if (!is_front) {
        all.floats_per_row += all.block_elements;
    }
    return all;
}

SoftmaxRows SoftmaxRows::Flash(const ge::Shape& shape, uint32_t element_bytes, uint32_t sum_bytes, bool is_basic) {
    SoftmaxRows all = BlockElements(element_bytes) == 0 ? SoftmaxRows{} : Plain(shape, sum_bytes);
    if (element_bytes != 2) {
        all.floats_per_row -= all.columns;  // no copy in 32 bits
    } else if (!is_basic) {
        all.floats_per_row += all.block_elements;
    }
    if (is_basic && all.columns == 1024) {
        all.floats_per_row += kRepeatFloats;
    }
    return all;
}

uint32_t SoftmaxRows::RowsWithin(uint32_t bytes) const { return rows == 0 ? 0 : std::min(bytes / Bytes(1), rows); }

AscendC::tiling::SoftMaxTiling SoftmaxRows::Tiling(uint32_t bytes) const {
    return InGroupsOf(*this, BasicGroup(*this, InUnits(*this, RowsWithin(bytes), kBasicRows)));
}

AscendC::tiling::SoftMaxTiling SoftmaxRows::FlashTiling(uint32_t bytes, bool is_basic, uint32_t row_unit) const {
    const uint32_t fit = RowsWithin(bytes);
    return InGroupsOf(*this, InUnits(*this, is_basic ? BasicGroup(*this, fit) : fit, row_unit));
}
}  // namespace tiletune

namespace AscendC {
using tiletune::SoftmaxRows;

uint32_t GetSoftMaxMaxTmpSize(const ge::Shape& shape, uint32_t element_bytes, bool /*reuses_source*/) {
    const auto all = SoftmaxRows::Plain(shape, element_bytes);
    return all.Bytes(all.rows);
}

uint32_t GetSoftMaxMinTmpSize(const ge::Shape& shape, uint32_t element_bytes, bool /*reuses_source*/) {
    return SoftmaxRows::Plain(shape, element_bytes).Bytes(1);
}

uint32_t GetSoftMaxGradMaxTmpSize(const ge::Shape& shape, uint32_t element_bytes, bool is_front,
                                  bool /*reuses_source*/) {
    const auto all = SoftmaxRows::Gradient(shape, element_bytes, is_front);
    return all.Bytes(all.rows);
}

uint32_t GetSoftMaxGradMinTmpSize(const ge::Shape& shape, uint32_t element_bytes, bool is_front,
                                  bool /*reuses_source*/) {
    return SoftmaxRows::Gradient(shape, element_bytes, is_front).Bytes(1);
}

uint32_t GetSoftMaxFlashV2MaxTmpSize(const ge::Shape& shape, uint32_t element_bytes, uint32_t sum_bytes,
                                     bool /*is_update*/, bool is_basic, bool /*broadcasts*/) {
    is_basic = is_basic && SoftmaxRows::Plain(shape, element_bytes).IsBasicBlock();
    const auto all = SoftmaxRows::Flash(shape, element_bytes, sum_bytes, is_basic);
    uint32_t rows = all.rows;
    while (is_basic && rows * all.columns >= tiletune::kMostBasicElements) {
        rows /= 2;
    }
    return all.Bytes(rows);
}

uint32_t GetSoftMaxFlashV2MinTmpSize(const ge::Shape& shape, uint32_t element_bytes, uint32_t sum_bytes,
                                     bool /*is_update*/, bool is_basic, bool broadcasts) {
    is_basic = is_basic && SoftmaxRows::Plain(shape, element_bytes).columns % tiletune::kRepeatFloats == 0;
    const auto all = SoftmaxRows::Flash(shape, element_bytes, sum_bytes, is_basic);
    if (broadcasts) {
        return all.Bytes(std::min(SoftmaxRows::BlockElements(element_bytes), all.rows));
    }
    return all.Bytes(is_basic ? tiletune::kBasicRows : 1);
}
}  // namespace AscendC
