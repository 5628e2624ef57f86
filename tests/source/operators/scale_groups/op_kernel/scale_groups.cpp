#include "kernel_operator.h"
#include "scale_groups_tiling.h"

using namespace AscendC;

extern "C" __global__ __aicore__ void scale_groups(GM_ADDR x, GM_ADDR unused, GM_ADDR scale, GM_ADDR groupSizes,
                                                   GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling) {
    REGISTER_TILING_DEFAULT(ScaleGroupsTiling);
    GET_TILING_DATA(plan, tiling);
    GlobalTensor<float> source;
    GlobalTensor<float> factors;
    GlobalTensor<int32_t> sizes;
    GlobalTensor<float> target;
    source.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(x));
    factors.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(scale));
    sizes.SetGlobalBuffer(reinterpret_cast<__gm__ int32_t*>(groupSizes));
    target.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(y));

    TPipe pipe;
    TBuf<TPosition::VECCALC> buffer;
    pipe.InitBuffer(buffer, 2 * plan.width * sizeof(float));
    LocalTensor<float> row = buffer.Get<float>();
    LocalTensor<float> factor = row[plan.width];
    Duplicate(factor, 1.0F, plan.keep);
    PipeBarrier<PIPE_ALL>();
    if (plan.scales != 0) {
        DataCopy(factor, factors, plan.keep);
    }
    uint32_t first = 0;
    for (uint32_t group = 0; group == 0 || group < plan.groups; ++group) {
        const uint32_t end = first + (plan.groups == 0 ? plan.rows : sizes.GetValue(group));
        for (uint32_t at = first + GetBlockIdx(); at < end; at += GetBlockNum()) {
            DataCopy(row, source[at * plan.width], plan.width);
            PipeBarrier<PIPE_ALL>();
            Mul(row, row, factor, plan.keep);
            PipeBarrier<PIPE_ALL>();
            DataCopy(target[at * plan.keep], row, plan.keep);
            PipeBarrier<PIPE_ALL>();
        }
        first = end;
    }
}
