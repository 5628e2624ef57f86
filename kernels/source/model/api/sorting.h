// The Sort family. A sorted element is 8 bytes: a score and its index.
#pragma once

#include "api/rearranging.h"

namespace AscendC {

struct MrgSort4Info {
    MrgSort4Info() = default;
    MrgSort4Info(const uint16_t* lengths, bool stops, uint16_t valid, uint16_t repeats)
        : elementLengths{lengths[0], lengths[1], lengths[2], lengths[3]},
          ifExhaustedSuspension(stops),
          validBit(valid),
          repeatTimes(repeats) {}

    uint16_t elementLengths[MRG_SORT_ELEMENT_LEN] = {};
    bool ifExhaustedSuspension = false;
    uint16_t validBit = 0;
    uint8_t repeatTimes = 1;
};

template <class T>
struct MrgSortSrcList {
    MrgSortSrcList() = default;
    MrgSortSrcList(const LocalTensor<T>& first, const LocalTensor<T>& second, const LocalTensor<T>& third,
                   const LocalTensor<T>& fourth)
        : src1(first), src2(second), src3(third), src4(fourth) {}

    LocalTensor<T> src1;
    LocalTensor<T> src2;
    LocalTensor<T> src3;
    LocalTensor<T> src4;
};

template <class T>
constexpr uint32_t GetSortLen(uint32_t count) {
    return count * (8 / sizeof(T));
}

template <class T>
constexpr uint32_t GetSortOffset(uint32_t offset) {
    return GetSortLen<T>(offset);
}

template <class T>
void Sort32(const LocalTensor<T>& dst, const LocalTensor<T>& scores, const LocalTensor<uint32_t>& indices,
            int32_t repeats) {
    tiletune::SortRuns(dst.place.at, scores.place.at, indices.place.at, static_cast<uint8_t>(repeats), 32);
}

template <class T, bool IS_FULL_SORT>
void Sort(const LocalTensor<T>& dst, const LocalTensor<T>& scores, const LocalTensor<uint32_t>& indices,
          const LocalTensor<T>& /*scratch*/, int32_t repeats) {
    const uint32_t runs = static_cast<uint8_t>(repeats);
    tiletune::SortRuns(dst.place.at, scores.place.at, indices.place.at, IS_FULL_SORT ? 1 : runs,
                       IS_FULL_SORT ? 32 * runs : 32);
}

// The 910B sorts scores as they are.
template <class T>
void Concat(LocalTensor<T>& scores, const LocalTensor<T>& src, const LocalTensor<T>& /*scratch*/, int32_t /*repeats*/) {
    scores = src;
}

template <class T>
void Extract(const LocalTensor<T>& scores, const LocalTensor<uint32_t>& indices, const LocalTensor<T>& sorted,
             int32_t repeats) {
    constexpr uint8_t FIRST_OF_TWO = 1;
    constexpr uint8_t SECOND_OF_TWO = 2;
    constexpr uint8_t FIRST_OF_FOUR = 3;
    uint64_t kept = 0;
    const auto count = static_cast<uint16_t>(repeats);
    GatherMask(scores, sorted, sizeof(T) == 2 ? FIRST_OF_FOUR : FIRST_OF_TWO, false, 0, {1, count, 8, 0}, kept);
    GatherMask(indices, sorted.template ReinterpretCast<uint32_t>(), SECOND_OF_TWO, false, 0, {1, count, 8, 0}, kept);
}

template <class T>
void MrgSort(const LocalTensor<T>& dst, const MrgSortSrcList<T>& src, const MrgSort4Info& params) {
    const tiletune::Ub lists[] = {src.src1.place.at, src.src2.place.at, src.src3.place.at, src.src4.place.at};
    tiletune::MergeRuns(dst.place.at, lists, params.elementLengths, __builtin_popcount(params.validBit & 0xF),
                        params.repeatTimes, params.ifExhaustedSuspension);
}

inline void GetMrgSortResult(uint16_t& first, uint16_t& second, uint16_t& third, uint16_t& fourth) {
    uint16_t counts[MRG_SORT_ELEMENT_LEN];
    tiletune::ReadMerged(counts);
    first = counts[0];
    second = counts[1];
    third = counts[2];
    fourth = counts[3];
}

template <class T, bool STOPS = false>
void MrgSort(const LocalTensor<T>& dst, const MrgSortSrcList<T>& src, const uint16_t* lengths, uint32_t* merged,
             uint16_t validBit, int32_t repeats) {
    MrgSort(dst, src, MrgSort4Info(lengths, STOPS, validBit, repeats));
    if (STOPS) {
        uint16_t counts[MRG_SORT_ELEMENT_LEN];
        tiletune::ReadMerged(counts);
        for (int list = 0; list < MRG_SORT_ELEMENT_LEN; ++list) {
            merged[list] = counts[list];
        }
    }
}

}  // namespace AscendC
