// Flags and barriers within a core, and among cores.
#pragma once

#include "api/tensors.h"

namespace AscendC {

// clang-format off
enum class HardEvent : uint8_t {
    MTE2_V, V_MTE2, MTE3_V, V_MTE3, V_V, MTE3_MTE2, MTE2_MTE3, S_V, V_S, S_MTE2, MTE2_S, S_MTE3, MTE3_S,
    // The cube core's.
    MTE2_MTE1, MTE1_MTE2, MTE1_M, M_MTE1, M_V, V_M, MTE3_MTE1, MTE1_MTE3, MTE1_V, MTE2_M, M_MTE2, V_MTE1, M_FIX, FIX_M,
    MTE2_FIX, FIX_MTE2, FIX_S, M_S, FIX_MTE3, MTE1_FIX, FIX_MTE1, FIX_FIX, MAX,
};
// clang-format on
enum class MemDsbT : uint8_t { ALL, DDR, UB, SEQ };
enum class CacheLine : uint8_t { SINGLE_CACHE_LINE, ENTIRE_DATA_CACHE };
enum class DcciDst : uint8_t { CACHELINE_ALL, CACHELINE_UB, CACHELINE_OUT, CACHELINE_ATOMIC };
using TEventID = int8_t;

}  // namespace AscendC

namespace tiletune {

// In the order of HardEvent.
constexpr Route ROUTES[] = {{LOAD, VECTOR}, {VECTOR, LOAD},  {STORE, VECTOR},  {VECTOR, STORE},  {VECTOR, VECTOR},
                            {STORE, LOAD},  {LOAD, STORE},   {SCALAR, VECTOR}, {VECTOR, SCALAR}, {SCALAR, LOAD},
                            {LOAD, SCALAR}, {SCALAR, STORE}, {STORE, SCALAR}};

constexpr Route RouteOf(AscendC::HardEvent event) {
    return event <= AscendC::HardEvent::MTE3_S ? ROUTES[static_cast<int>(event)] : Route{PIPES, PIPES};
}

constexpr Pipe PipeOf(pipe_t pipe) {
    return pipe == PIPE_S      ? SCALAR
           : pipe == PIPE_V    ? VECTOR
           : pipe == PIPE_MTE2 ? LOAD
           : pipe == PIPE_MTE3 ? STORE
                               : PIPES;
}

}  // namespace tiletune

namespace AscendC {

inline int64_t GetBlockIdx() { return tiletune::BlockIndex(); }
inline int64_t GetBlockNum() { return tiletune::BlockCount(); }
inline int64_t GetSubBlockIdx() { return 0; }
inline int64_t GetSubBlockNum() { return 1; }
inline int64_t GetTaskRation() { return 1; }
inline int64_t GetTaskRatio() { return 1; }

template <HardEvent EVENT>
void SetFlag(int32_t id) {
    tiletune::SetFlag(tiletune::RouteOf(EVENT), id);
}

template <HardEvent EVENT>
void WaitFlag(int32_t id) {
    tiletune::WaitFlag(tiletune::RouteOf(EVENT), id);
}

// The device's compiler orders vector instructions by itself, so a barrier among them changes nothing.
template <pipe_t PIPE>
void PipeBarrier() {
    if constexpr (PIPE == PIPE_MTE2 || PIPE == PIPE_MTE3 || PIPE == PIPE_ALL) {
        tiletune::Barrier(tiletune::PipeOf(PIPE));
    }
}

template <MemDsbT WHAT>
void DataSyncBarrier() {
    PipeBarrier<PIPE_ALL>();
}

template <pipe_t FROM, pipe_t TO>
class TQueSync {
public:
    void SetFlag(TEventID id) { tiletune::SetFlag({tiletune::PipeOf(FROM), tiletune::PipeOf(TO)}, id); }
    void WaitFlag(TEventID id) { tiletune::WaitFlag({tiletune::PipeOf(FROM), tiletune::PipeOf(TO)}, id); }
};

template <bool IS_AIV_ONLY = true>
void SyncAll() {
    tiletune::SyncBlocks(GetBlockNum());
}

template <bool IS_AIV_ONLY = true>
void SyncAll(const GlobalTensor<int32_t>& /*counters*/, const LocalTensor<int32_t>& /*scratch*/, int32_t used = 0) {
    tiletune::SyncBlocks(used == 0 ? GetBlockNum() : used);
}

template <bool IS_AIV_ONLY = true>
void IBSet(const GlobalTensor<int32_t>& /*flags*/, const LocalTensor<int32_t>& /*scratch*/, int32_t block, int32_t id) {
    tiletune::Signal(block, id);
}

template <bool IS_AIV_ONLY = true>
void IBWait(const GlobalTensor<int32_t>& /*flags*/, const LocalTensor<int32_t>& /*scratch*/, int32_t block,
            int32_t id) {
    tiletune::AwaitSignal(block, id);
}

// In mode 0, every core sets the flag and then waits for all the others. The model makes the wait a barrier.
template <uint8_t MODE, pipe_t PIPE>
void CrossCoreSetFlag(uint16_t /*id*/) {
    if (MODE != 0) {
        tiletune::Refuse("CrossCoreSetFlag between the cores of one cube and vector group");
    }
}

template <uint8_t MODE = 0, pipe_t PIPE = PIPE_S>
void CrossCoreWaitFlag(uint16_t /*id*/) {
    SyncAll();
}

// Blocks take turns, in order.
inline void InitDetermineComputeWorkspace(GlobalTensor<int32_t>& /*flags*/, LocalTensor<int32_t>& /*scratch*/) {}

inline void WaitPreBlock(GlobalTensor<int32_t>& /*flags*/, LocalTensor<int32_t>& /*scratch*/) {
    if (GetBlockIdx() > 0) {
        tiletune::AwaitSignal(GetBlockIdx() - 1, -1);
    }
}

inline void NotifyNextBlock(GlobalTensor<int32_t>& /*flags*/, LocalTensor<int32_t>& /*scratch*/) {
    tiletune::Signal(GetBlockIdx(), -1);
}

// The model's scalar unit writes through, so caches need no upkeep.
template <class T, CacheLine LINES, DcciDst WHERE = DcciDst::CACHELINE_OUT>
void DataCacheCleanAndInvalid(const GlobalTensor<T>& /*tensor*/) {}

template <class T>
void DataCachePreload(const GlobalTensor<uint64_t>& /*tensor*/, T /*offset*/) {}

inline void ICachePreLoad(int64_t /*length*/) {}

// These act only where kernels are fused into one.
template <pipe_t AIV_PIPE = PIPE_MTE3, pipe_t AIC_PIPE = PIPE_FIX>
void SetNextTaskStart() {}

inline void WaitPreTaskEnd() {}

}  // namespace AscendC
