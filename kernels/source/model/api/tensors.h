// Tensors in UB and in global memory. They only hold a place.
#pragma once

#include "api/constants.h"

namespace AscendC {

// clang-format off
enum class TPosition : uint8_t {
    GM, A1, A2, B1, B2, C1, C2, CO1, CO2, VECIN, VECOUT, VECCALC, LCM = VECCALC, SPM, SHM = SPM, TSCM, C2PIPE2GM, MAX,
};
// clang-format on
using QuePosition = TPosition;
enum class Hardware : uint8_t { GM, UB, L1, L0A, L0B, L0C, BIAS, FIXBUF, MAX };
enum class DataFormat : uint8_t { ND, NZ, NCHW, NC1HWC0, NHWC, NCDHW, NDC1HWC0, FRACTAL_Z_3D };
enum class CacheMode : uint8_t { CACHE_MODE_DISABLE, CACHE_MODE_NORMAL, CACHE_MODE_LAST, CACHE_MODE_PERSISTENT };
enum class CacheRwMode : uint8_t { READ = 1, WRITE, RW };

struct ShapeInfo {
    ShapeInfo() = default;

    ShapeInfo(uint8_t dims, const uint32_t* extents, uint8_t originalDims, const uint32_t* original, DataFormat format)
        : shapeDim(dims), originalShapeDim(originalDims), dataFormat(format) {
        __builtin_memcpy(shape, extents, dims * sizeof(uint32_t));
        __builtin_memcpy(originalShape, original, originalDims * sizeof(uint32_t));
    }

    ShapeInfo(uint8_t dims, const uint32_t* extents, DataFormat format = DataFormat::ND)
        : ShapeInfo(dims, extents, dims, extents, format) {}

    uint8_t shapeDim;
    uint8_t originalShapeDim;
    DataFormat dataFormat;
    uint32_t shape[K_MAX_SHAPE_DIM];
    uint32_t originalShape[K_MAX_SHAPE_DIM];
};

inline uint64_t GetShapeSize(const ShapeInfo& info) {
    uint64_t size = 1;
    for (int axis = 0; axis < info.shapeDim; ++axis) {
        size *= info.shape[axis];
    }
    return size;
}

}  // namespace AscendC

namespace tiletune {

template <class T>
constexpr uint64_t BITS = std::is_same_v<T, Int4> ? 4 : 8 * sizeof(T);

// What a local tensor is, whatever its elements.
struct LocalPlace {
    Ub at;
    uint32_t bytes;
    int32_t handle;  // of the queue's buffer that it came from
    int32_t tag;
    AscendC::TPosition position;
    AscendC::ShapeInfo shape;
};

template <class T>
using Same = std::type_identity_t<T>;  // a parameter from which T is not deduced

}  // namespace tiletune

namespace AscendC {

template <class T>
class LocalTensor {
public:
    using PrimType = T;

    LocalTensor() = default;

    LocalTensor(TPosition position, uint32_t address, uint32_t count)
        : LocalTensor({address, static_cast<uint32_t>(count * tiletune::BITS<T> / 8), 0}, position) {}

    LocalTensor(const tiletune::Buffer& buffer, TPosition position, bool exists = true) {
        place.at = {buffer.address, buffer.address + buffer.bytes, tiletune::TypeOf<T>(), exists};
        place.bytes = buffer.bytes;
        place.handle = buffer.handle;
        place.position = position;
    }

    template <class Pending>
        requires requires(const Pending& pending, const LocalTensor& dst) { pending.RunInto(dst); }
    void operator=(const Pending& pending) const {
        pending.RunInto(*this);
    }

    LocalTensor operator[](uint32_t offset) const {
        LocalTensor moved = *this;
        const auto bytes = static_cast<uint32_t>(offset * tiletune::BITS<T> / 8);
        moved.place.at.address += bytes;
        moved.place.bytes = bytes < place.bytes ? place.bytes - bytes : 0;
        return moved;
    }

    template <class U>
    LocalTensor<U> ReinterpretCast() const {
        LocalTensor<U> cast;
        cast.place = place;
        cast.place.at.type = tiletune::TypeOf<U>();
        return cast;
    }

    T GetValue(uint32_t index) const {
        std::remove_cv_t<T> value;
        tiletune::ReadScalar(At(index), &value, sizeof(T));
        return value;
    }

    template <class S>
    void SetValue(uint32_t index, S value) const {
        const auto converted = static_cast<T>(value);
        tiletune::WriteScalar(At(index), &converted, sizeof(T));
    }

    T& operator()(uint32_t index) const { return *static_cast<T*>(tiletune::ExposeScalar(At(index), sizeof(T))); }
    uint64_t GetPhyAddr(uint32_t offset = 0) const {
        return reinterpret_cast<uint64_t>(tiletune::ExposeUb(At(offset)));
    }
    uint32_t GetSize() const { return place.bytes * uint64_t{8} / tiletune::BITS<T>; }
    void SetSize(uint32_t count) { place.bytes = count * tiletune::BITS<T> / 8; }
    uint32_t GetLength() const { return place.bytes; }
    void SetBufferLen(uint32_t bytes) { place.bytes = bytes; }
    int32_t GetPosition() const { return static_cast<int32_t>(place.position); }
    void SetUserTag(int32_t tag) { place.tag = tag; }
    int32_t GetUserTag() const { return place.tag; }
    void SetShapeInfo(const ShapeInfo& shape) { place.shape = shape; }
    ShapeInfo GetShapeInfo() const { return place.shape; }

    template <class S>
    void SetAddrWithOffset(const LocalTensor<S>& source, uint32_t offset) {
        *this = source[offset].template ReinterpretCast<T>();
    }

    tiletune::LocalPlace place{};

private:
    tiletune::Ub At(uint32_t index) const {
        tiletune::Ub at = place.at;
        at.address += static_cast<uint32_t>(index * tiletune::BITS<T> / 8);
        return at;
    }
};

template <class T>
class GlobalTensor {
public:
    using PrimType = T;

    void SetGlobalBuffer(T* start, uint64_t count = 0) {
        address_ = start;
        bufferSize_ = count;
    }

    GlobalTensor operator[](uint64_t offset) const {
        GlobalTensor moved = *this;
        moved.address_ = GetPhyAddr(offset);
        moved.bufferSize_ = offset < bufferSize_ ? bufferSize_ - offset : 0;
        return moved;
    }

    template <class U>
    GlobalTensor<U> ReinterpretCast() const {
        GlobalTensor<U> cast;
        cast.SetGlobalBuffer(reinterpret_cast<U*>(address_), bufferSize_ * tiletune::BITS<T> / tiletune::BITS<U>);
        return cast;
    }

    T GetValue(uint64_t index) const {
        std::remove_cv_t<T> value;
        tiletune::ReadGlobal(GetPhyAddr(index), &value, sizeof(T));
        return value;
    }

    void SetValue(uint64_t index, T value) const { tiletune::WriteGlobal(GetPhyAddr(index), &value, sizeof(T)); }
    T& operator()(uint64_t index) const {
        return *static_cast<T*>(tiletune::ExposeGlobal(GetPhyAddr(index), sizeof(T)));
    }
    T* GetPhyAddr(uint64_t offset = 0) const { return address_ + (tiletune::BITS<T> == 4 ? offset / 2 : offset); }
    uint64_t GetSize() const { return bufferSize_; }
    void SetShapeInfo(const ShapeInfo& shape) { shapeInfo_ = shape; }
    ShapeInfo GetShapeInfo() const { return shapeInfo_; }

    // It changes no result, and the simulator has no constant for it.
    template <CacheRwMode MODE = CacheRwMode::RW>
    void SetL2CacheHint(CacheMode /*mode*/) {}

    T* address_ = nullptr;
    uint64_t bufferSize_ = 0;
    ShapeInfo shapeInfo_{};
};

template <Hardware MEMORY = Hardware::UB>
class LocalMemAllocator {
    static_assert(MEMORY == Hardware::UB, "tiletune does not model the cube core's memories");

public:
    uint32_t GetCurAddr() const { return next_; }

    template <TPosition POSITION, class T, uint32_t COUNT = 0>
    LocalTensor<T> Alloc(uint32_t count = COUNT) {
        const LocalTensor<T> tensor(POSITION, next_, count);
        next_ += (tensor.GetLength() + ONE_BLK_SIZE - 1) / ONE_BLK_SIZE * ONE_BLK_SIZE;
        return tensor;
    }

    template <class T, uint32_t COUNT = 0>
    LocalTensor<T> Alloc(uint32_t count = COUNT) {
        return Alloc<TPosition::VECCALC, T>(count);
    }

private:
    uint32_t next_ = 0;
};

}  // namespace AscendC
