// The compiler's intrinsics that kernels call in place of the API's names for them.
#pragma once

#include "api/mask.h"
#include "api/reductions.h"
#include "api/sync.h"

inline int64_t get_block_idx() { return AscendC::GetBlockIdx(); }
inline int64_t get_block_num() { return AscendC::GetBlockNum(); }
inline int64_t get_subblockid() { return AscendC::GetSubBlockIdx(); }
inline int64_t get_subblockdim() { return AscendC::GetSubBlockNum(); }
inline int64_t get_acc_val() { return AscendC::GetAccVal(); }
inline void set_mask_count() { AscendC::SetMaskCount(); }
inline void set_mask_norm() { AscendC::SetMaskNorm(); }
inline void set_vector_mask(uint64_t high, uint64_t low) { AscendC::SetVectorMask<float>(high, low); }
inline void set_atomic_none() { tiletune::SetAtomic(tiletune::Op::COPY, tiletune::Type::F32); }
inline void icache_preload(int64_t /*length*/) {}

inline void set_flag(pipe_t from, pipe_t to, int32_t id) {
    tiletune::SetFlag({tiletune::PipeOf(from), tiletune::PipeOf(to)}, id);
}

inline void wait_flag(pipe_t from, pipe_t to, int32_t id) {
    tiletune::WaitFlag({tiletune::PipeOf(from), tiletune::PipeOf(to)}, id);
}

inline void pipe_barrier(pipe_t pipe) {
    if (pipe == PIPE_MTE2 || pipe == PIPE_MTE3 || pipe == PIPE_ALL) {
        tiletune::Barrier(tiletune::PipeOf(pipe));
    }
}

// The runtime keeps these two up to date.
extern "C" {
extern int64_t block_idx;
extern int64_t block_num;
}
