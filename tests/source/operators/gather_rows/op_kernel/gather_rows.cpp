// y[i] = table[ids[i]]. It has no host function: its tiling comes as scalar arguments.
#include "kernel_operator.h"

using namespace AscendC;

extern "C" __global__ __aicore__ void gather_rows(GM_ADDR table, GM_ADDR ids, GM_ADDR y, uint32_t count, uint32_t width,
                                                  uint32_t perCore) {
    GlobalTensor<half> rows;
    GlobalTensor<int32_t> picks;
    GlobalTensor<half> target;
    rows.SetGlobalBuffer(reinterpret_cast<__gm__ half*>(table));
    picks.SetGlobalBuffer(reinterpret_cast<__gm__ int32_t*>(ids));
    target.SetGlobalBuffer(reinterpret_cast<__gm__ half*>(y));

    TPipe pipe;
    TQueBind<TPosition::VECIN, TPosition::VECOUT, 2> queue;
    pipe.InitBuffer(queue, 2, width * sizeof(half));
    const uint32_t first = GetBlockIdx() * perCore;
    for (uint32_t at = first; at < first + perCore && at < count; ++at) {
        LocalTensor<half> row = queue.AllocTensor<half>();
        DataCopy(row, rows[picks.GetValue(at) * width], width);
        queue.EnQue(row);
        row = queue.DeQue<half>();
        DataCopy(target[at * width], row, width);
        queue.FreeTensor(row);
    }
}
