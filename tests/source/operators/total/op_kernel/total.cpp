#include "kernel_operator.h"
#include "total_tiling.h"

using namespace AscendC;

extern "C" __global__ __aicore__ void total(GM_ADDR x, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling) {
    REGISTER_TILING_DEFAULT(TotalTiling);
    GET_TILING_DATA(plan, tiling);
    GlobalTensor<float> source;
    GlobalTensor<float> partial;
    GlobalTensor<half> target;
    source.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(x) + GetBlockIdx() * plan.share);
    partial.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(GetUserWorkspace(workspace)));
    target.SetGlobalBuffer(reinterpret_cast<__gm__ half*>(y));

    TPipe pipe;
    TBuf<TPosition::VECCALC> buffer;
    pipe.InitBuffer(buffer, 3 * 8192 * sizeof(float));
    LocalTensor<float> sums = buffer.Get<float>();
    LocalTensor<float> loaded = sums[8192];
    LocalTensor<float> work = sums[2 * 8192];
    Duplicate(sums, 0.0F, plan.tile);
    for (uint32_t step = 0; step < plan.tiles; ++step) {
        DataCopy(loaded, source[step * plan.tile], plan.tile);
        PipeBarrier<PIPE_ALL>();
        Add(sums, sums, loaded, plan.tile);
        PipeBarrier<PIPE_ALL>();
    }
    Duplicate(loaded, 0.0F, 8);
    ReduceSum(loaded, sums, work, plan.tile);
    PipeBarrier<PIPE_ALL>();
    DataCopy(partial[GetBlockIdx() * 8], loaded, 8);
    SyncAll();
    if (GetBlockIdx() == 0) {
        DataCopy(loaded, partial, GetBlockNum() * 8);
        PipeBarrier<PIPE_ALL>();
        ReduceSum(sums, loaded, work, GetBlockNum() * 8);
        Cast(work.ReinterpretCast<half>(), sums, RoundMode::CAST_RINT, 1);
        PipeBarrier<PIPE_ALL>();
        DataCopyPad(target, work.ReinterpretCast<half>(), DataCopyExtParams{1, sizeof(half), 0, 0, 0});
    }
}
