// Transfers. Fields keep the device's widths, so that a value that is too large wraps as it would there.
#pragma once

#include "api/sync.h"

namespace AscendC {

// DataCopy counts blocks. DataCopyPad counts bytes, except for the gap in UB.
struct DataCopyParams {
    constexpr DataCopyParams() {}
    constexpr DataCopyParams(uint16_t count, uint16_t length, uint16_t sourceGap, uint16_t targetGap)
        : blockCount(count), blockLen(length), srcStride(sourceGap), dstStride(targetGap) {}

    uint16_t blockCount = 1;
    uint16_t blockLen = 0;
    union {
        uint16_t srcStride = 0;
        uint16_t srcGap;
    };
    union {
        uint16_t dstStride = 0;
        uint16_t dstGap;
    };
};

struct DataCopyExtParams {
    constexpr DataCopyExtParams() = default;
    constexpr DataCopyExtParams(uint16_t count, uint32_t bytes, uint32_t sourceGap, uint32_t targetGap, uint32_t spare)
        : blockCount(count), blockLen(bytes), srcStride(sourceGap), dstStride(targetGap), rsv(spare) {}

    uint16_t blockCount = 1;
    uint32_t blockLen = 0;
    uint32_t srcStride = 0;
    uint32_t dstStride = 0;
    uint32_t rsv = 0;
};

template <class T>
struct DataCopyPadExtParams {
    constexpr DataCopyPadExtParams() = default;
    constexpr DataCopyPadExtParams(bool pad, uint8_t left, uint8_t right, T value)
        : isPad(pad), leftPadding(left), rightPadding(right), paddingValue(value) {}

    bool isPad = false;
    uint8_t leftPadding = 0;
    uint8_t rightPadding = 0;
    T paddingValue{};
};

// Its value is the bits of an element.
struct DataCopyPadParams {
    constexpr DataCopyPadParams() = default;
    constexpr DataCopyPadParams(bool pad, uint8_t left, uint8_t right, uint64_t bits)
        : isPad(pad), leftPadding(left), rightPadding(right), paddingValue(bits) {}

    bool isPad = false;
    uint8_t leftPadding = 0;
    uint8_t rightPadding = 0;
    uint64_t paddingValue = 0;
};

}  // namespace AscendC

namespace tiletune {

inline Rows BlockRows(const AscendC::DataCopyParams& params) {
    const uint64_t bytes = uint64_t{params.blockLen} * BLOCK_BYTES;
    return {params.blockCount, bytes, bytes + uint64_t{params.srcStride} * BLOCK_BYTES,
            bytes + uint64_t{params.dstStride} * BLOCK_BYTES};
}

// A count is rounded down to whole blocks, with no error.
template <class T>
Rows CountedRow(uint32_t count) {
    return {1, uint64_t{static_cast<uint16_t>(count * BITS<T> / 8 / BLOCK_BYTES)} * BLOCK_BYTES, 0, 0};
}

template <class Params>
Rows PaddedRows(const Params& params, uint64_t paddingBytes, bool loads) {
    const uint64_t bytes = params.blockLen;
    const uint64_t blocks = (bytes + paddingBytes + BLOCK_BYTES - 1) / BLOCK_BYTES;
    if (loads) {
        return {params.blockCount, bytes, bytes + params.srcStride, (blocks + params.dstStride) * BLOCK_BYTES};
    }
    return {params.blockCount, bytes, (blocks + params.srcStride) * BLOCK_BYTES, bytes + params.dstStride};
}

template <class T, class Params, class Pad>
void LoadPadded(const Ub& target, const T* source, const Params& params, const Pad& pad) {
    const Padding padding{pad.isPad, pad.leftPadding, pad.rightPadding, &pad.paddingValue};
    Load(target, source, PaddedRows(params, (padding.left + padding.right) * sizeof(T), true), &padding);
}

}  // namespace tiletune

namespace AscendC {

template <class T>
void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src, uint32_t count) {
    tiletune::Load(dst.place.at, src.address_, tiletune::CountedRow<T>(count), nullptr);
}

template <class T>
void DataCopy(const GlobalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count) {
    tiletune::Store(dst.address_, src.place.at, tiletune::CountedRow<T>(count));
}

template <class T>
void DataCopy(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count) {
    tiletune::Move(dst.place.at, src.place.at, tiletune::CountedRow<T>(count));
}

template <class T>
void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const DataCopyParams& params) {
    tiletune::Load(dst.place.at, src.address_, tiletune::BlockRows(params), nullptr);
}

template <class T>
void DataCopy(const GlobalTensor<T>& dst, const LocalTensor<T>& src, const DataCopyParams& params) {
    tiletune::Store(dst.address_, src.place.at, tiletune::BlockRows(params));
}

template <class T>
void DataCopy(const LocalTensor<T>& dst, const LocalTensor<T>& src, const DataCopyParams& params) {
    tiletune::Move(dst.place.at, src.place.at, tiletune::BlockRows(params));
}

template <class T>
void DataCopyPad(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const DataCopyExtParams& params,
                 const DataCopyPadExtParams<T>& pad) {
    tiletune::LoadPadded(dst.place.at, src.address_, params, pad);
}

template <class T>
void DataCopyPad(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const DataCopyParams& params,
                 const DataCopyPadParams& pad) {
    tiletune::LoadPadded(dst.place.at, src.address_, params, pad);
}

template <class T>
void DataCopyPad(const GlobalTensor<T>& dst, const LocalTensor<T>& src, const DataCopyExtParams& params) {
    tiletune::Store(dst.address_, src.place.at, tiletune::PaddedRows(params, 0, false));
}

template <class T>
void DataCopyPad(const GlobalTensor<T>& dst, const LocalTensor<T>& src, const DataCopyParams& params) {
    tiletune::Store(dst.address_, src.place.at, tiletune::PaddedRows(params, 0, false));
}

template <class T>
void SetAtomicAdd() {
    tiletune::SetAtomic(tiletune::Op::ADD, tiletune::TypeOf<T>());
}

template <class T>
void SetAtomicMax() {
    tiletune::SetAtomic(tiletune::Op::MAX, tiletune::TypeOf<T>());
}

template <class T>
void SetAtomicMin() {
    tiletune::SetAtomic(tiletune::Op::MIN, tiletune::TypeOf<T>());
}

template <class T>
void SetAtomicType() {
    tiletune::SetAtomicType(tiletune::TypeOf<T>());
}

inline void SetAtomicNone() { tiletune::SetAtomic(tiletune::Op::COPY, tiletune::Type::F32); }
inline void DisableDmaAtomic() { SetAtomicNone(); }

template <class T>
void InitOutput(const GlobalTensor<T>& dst, uint32_t count, tiletune::Same<T> value = 0) {
    tiletune::FillGlobal(dst.address_, count, &value, tiletune::TypeOf<T>());
}

template <class T>
void InitGlobalMemory(const GlobalTensor<T>& dst, uint64_t count, tiletune::Same<T> value) {
    tiletune::FillGlobal(dst.address_, count, &value, tiletune::TypeOf<T>());
    PipeBarrier<PIPE_ALL>();
}

template <class T>
void Fill(const GlobalTensor<T>& dst, uint64_t count, tiletune::Same<T> value) {
    InitGlobalMemory(dst, count, value);
}

}  // namespace AscendC
