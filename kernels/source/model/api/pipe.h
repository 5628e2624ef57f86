// TPipe, which lays buffers back to back in UB, and the queues and plain buffers that it serves.
#pragma once

#include "api/sync.h"

namespace tiletune {

constexpr bool IsInUb(AscendC::TPosition position) {
    return position >= AscendC::TPosition::VECIN && position <= AscendC::TPosition::VECCALC;
}

// The pipes that fill and empty a queue's buffers.
constexpr Route RouteOf(AscendC::TPosition from, AscendC::TPosition to) {
    if (from == AscendC::TPosition::GM && IsInUb(to)) {
        return {LOAD, VECTOR};
    }
    if (IsInUb(from) && to == AscendC::TPosition::GM) {
        return {VECTOR, STORE};
    }
    return IsInUb(from) && IsInUb(to) ? Route{LOAD, STORE} : Route{PIPES, PIPES};
}

constexpr uint32_t WholeBlocks(uint32_t bytes) { return (bytes + BLOCK_BYTES - 1) / BLOCK_BYTES * BLOCK_BYTES; }

// A stretch of UB that buffers are cut from.
class Arena {
public:
    template <class Queue>
    bool InitBuffer(Queue& queue, uint8_t count, uint32_t bytes) {
        queue.number =
            NewQueue(Queue::ROUTE, Queue::DEPTH, Take(count * uint64_t{WholeBlocks(bytes)}), count, WholeBlocks(bytes));
        return true;
    }

    template <class Plain>
    bool InitBuffer(Plain& plain, uint32_t bytes) {
        plain.buffer = {Take(WholeBlocks(bytes)), WholeBlocks(bytes), 0};
        plain.exists = true;
        return true;
    }

    bool InitBufPool(Arena& pool, uint32_t bytes) {
        pool.start_ = pool.next_ = Take(WholeBlocks(bytes));
        return true;
    }

    static bool InitBufPool(Arena& pool, uint32_t /*bytes*/, const Arena& shared) {
        pool.start_ = pool.next_ = shared.start_;
        return true;
    }

    uint32_t Next() const { return next_; }

protected:
    void Rewind() { next_ = start_; }

private:
    uint32_t Take(uint64_t bytes) {
        const uint32_t address = next_;
        NoteReserved(address + bytes);
        next_ += bytes;
        return address;
    }

    uint32_t start_ = 0;
    uint32_t next_ = 0;
};

}  // namespace tiletune

namespace AscendC {

using TBufHandle = int32_t;

struct TQueConfig {
    bool nd2nz = false;
    bool nz2nd = false;
    bool scmBlockGroup = false;
    uint32_t bufferLen = 0;
    uint32_t bufferNumber = 0;
    uint32_t consumerSize = 0;
    TPosition consumer[8] = {};
    bool enableStaticEvtId = false;
    bool enableLoopQueue = false;
};

template <TPosition FROM, TPosition TO, int32_t QUEUE_DEPTH, auto CONFIG = 0>
class TQueBind {
public:
    static constexpr tiletune::Route ROUTE = tiletune::RouteOf(FROM, TO);
    static constexpr uint32_t DEPTH = QUEUE_DEPTH;

    template <class T>
    LocalTensor<T> AllocTensor() {
        return {tiletune::Allocate(number), POSITION};
    }

    template <class T>
    void AllocTensor(LocalTensor<T>& tensor) {
        tensor = AllocTensor<T>();
    }

    template <class T>
    bool EnQue(const LocalTensor<T>& tensor) {
        tiletune::Enqueue(number, tensor.place.handle, nullptr);
        return true;
    }

    template <TPosition USER_FROM, TPosition USER_TO, class T>
    bool EnQue(const LocalTensor<T>& tensor) {
        const tiletune::Route route = tiletune::RouteOf(USER_FROM, USER_TO);
        tiletune::Enqueue(number, tensor.place.handle, &route);
        return true;
    }

    template <class T>
    LocalTensor<T> DeQue() {
        return {tiletune::Dequeue(number, 0), POSITION};
    }

    TBufHandle DeQue() { return tiletune::Dequeue(number, 0).handle; }
    void FreeBuffer(TBufHandle handle) { tiletune::Free(number, handle); }

    template <TPosition USER_FROM, TPosition USER_TO, class T>
    LocalTensor<T> DeQue() {
        return DeQue<T>();
    }

    template <class T>
    void DeQue(LocalTensor<T>& tensor) {
        tiletune::Dequeue(number, tensor.place.handle);
    }

    template <class T>
    void FreeTensor(const LocalTensor<T>& tensor) {
        tiletune::Free(number, tensor.place.handle);
    }

    int32_t GetTensorCountInQue() const { return static_cast<int32_t>(tiletune::QueuedCount(number)); }
    bool HasTensorInQue() const { return GetTensorCountInQue() > 0; }
    bool VacantInQue() const { return GetTensorCountInQue() < QUEUE_DEPTH; }
    bool HasIdleBuffer() const { return tiletune::IdleCount(number) > 0; }
    void FreeAllEvent() const { tiletune::DrainQueue(number); }

    int32_t number = 0;

private:
    static constexpr TPosition POSITION = FROM == TPosition::GM ? TO : FROM;
};

template <TPosition POSITION, int32_t QUEUE_DEPTH, auto CONFIG = 0>
class TQue : public TQueBind<POSITION == TPosition::VECIN ? TPosition::GM : POSITION,
                             POSITION == TPosition::VECOUT ? TPosition::GM : POSITION, QUEUE_DEPTH, CONFIG> {};

template <TPosition POSITION = TPosition::LCM>
class TBuf {
public:
    template <class T>
    LocalTensor<T> Get() const {
        return {buffer, POSITION, exists};
    }

    template <class T>
    LocalTensor<T> Get(uint32_t count) const {
        return GetWithOffset<T>(count, 0);
    }

    template <class T>
    LocalTensor<T> GetWithOffset(uint32_t count, uint32_t offsetBytes) const {
        LocalTensor<T> tensor = Get<T>();
        tensor.place.at.address += offsetBytes;
        tensor.SetSize(count);
        return tensor;
    }

    // A plain buffer takes a queue's calls too, and orders nothing.
    template <class T>
    LocalTensor<T> AllocTensor() const {
        return Get<T>();
    }

    template <class T>
    LocalTensor<T> DeQue() const {
        return Get<T>();
    }

    template <class T>
    void EnQue(const LocalTensor<T>& /*tensor*/) const {}

    template <class T>
    void FreeTensor(const LocalTensor<T>& /*tensor*/) const {}

    tiletune::Buffer buffer{};
    bool exists = false;
};

template <TPosition POSITION, uint32_t BUFFERS = 4>
class TBufPool : public tiletune::Arena {
public:
    void Reset() {
        tiletune::DrainQueues();
        Rewind();
    }
};

class TPipe : public tiletune::Arena {
public:
    TPipe() { Init(); }
    TPipe(const TPipe&) = default;
    TPipe& operator=(const TPipe&) = default;
    ~TPipe() { Destroy(); }

    void Init() {
        tiletune::CurrentPipe() = this;
        Reset();
    }

    void Reset() {
        tiletune::ResetPipe();
        Rewind();
    }

    static void Destroy() { PipeBarrier<PIPE_ALL>(); }
    static void DestroyWithoutPipeAll() { tiletune::DrainQueues(); }
    static TEventID FetchEventID(HardEvent event) { return tiletune::FreeFlag(tiletune::RouteOf(event), false); }

    template <HardEvent EVENT>
    static TEventID FetchEventID() {
        return FetchEventID(EVENT);
    }

    template <HardEvent EVENT>
    static TEventID AllocEventID() {
        return tiletune::FreeFlag(tiletune::RouteOf(EVENT), true);
    }

    template <HardEvent EVENT>
    static void ReleaseEventID(TEventID id) {
        tiletune::ReleaseFlag(tiletune::RouteOf(EVENT), id);
    }
};

inline void InitSocState() { tiletune::ResetPipe(); }

}  // namespace AscendC

inline AscendC::TPipe* GetTPipePtr() { return static_cast<AscendC::TPipe*>(tiletune::CurrentPipe()); }

namespace AscendC {

using ::GetTPipePtr;

// All of UB that no buffer has, but for a block or two at its end.
template <class T, TPosition POSITION>
bool PopStackBuffer(LocalTensor<T>& tensor) {
    const uint32_t start = GetTPipePtr()->Next();
    const uint32_t end = tiletune::UbBytes() - CACHE_LINE_SIZE;
    tensor = {{start, start < end ? end - start : 0, 0}, POSITION};
    return true;
}

}  // namespace AscendC
