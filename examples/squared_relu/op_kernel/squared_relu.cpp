// y = max(x, 0)^2. Each core streams its share through UB, one tile at a time.
#include "kernel_operator.h"

using namespace AscendC;

constexpr int32_t BUFFER_NUM = 2;

extern "C" __global__ __aicore__ void squared_relu(GM_ADDR x, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling) {
    GET_TILING_DATA(plan, tiling);
    const uint32_t first = GetBlockIdx() * plan.perCore;
    const uint32_t share = plan.total - first < plan.perCore ? plan.total - first : plan.perCore;

    GlobalTensor<DTYPE_X> source;
    GlobalTensor<DTYPE_X> target;
    source.SetGlobalBuffer(reinterpret_cast<__gm__ DTYPE_X*>(x) + first, share);
    target.SetGlobalBuffer(reinterpret_cast<__gm__ DTYPE_X*>(y) + first, share);

    TPipe pipe;
    TQue<TPosition::VECIN, BUFFER_NUM> loaded;
    TQue<TPosition::VECOUT, BUFFER_NUM> computed;
    pipe.InitBuffer(loaded, BUFFER_NUM, plan.perTile * sizeof(DTYPE_X));
    pipe.InitBuffer(computed, BUFFER_NUM, plan.perTile * sizeof(DTYPE_X));

    for (uint32_t done = 0; done < share; done += plan.perTile) {
        const uint32_t count = share - done < plan.perTile ? share - done : plan.perTile;
        const DataCopyExtParams bytes{1, static_cast<uint32_t>(count * sizeof(DTYPE_X)), 0, 0, 0};

        LocalTensor<DTYPE_X> in = loaded.AllocTensor<DTYPE_X>();
        DataCopyPad(in, source[done], bytes, DataCopyPadExtParams<DTYPE_X>{});
        loaded.EnQue(in);

        in = loaded.DeQue<DTYPE_X>();
        LocalTensor<DTYPE_X> out = computed.AllocTensor<DTYPE_X>();
        Relu(out, in, count);
        Mul(out, out, out, count);
        computed.EnQue(out);
        loaded.FreeTensor(in);

        out = computed.DeQue<DTYPE_X>();
        DataCopyPad(target[done], out, bytes);
        computed.FreeTensor(out);
    }
}
