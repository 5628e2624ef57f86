// The kernel that examples/rms_norm.toml declares: rstd = rsqrt(mean(x * x) + 1e-6), and y = x * rstd * gamma.
#include "kernel_operator.h"
#include "row_norm_tiling.h"

using namespace AscendC;

extern "C" __global__ __aicore__ void row_norm(GM_ADDR x, GM_ADDR gamma, GM_ADDR y, GM_ADDR rstd, GM_ADDR workspace,
                                               GM_ADDR tiling) {
    REGISTER_TILING_DEFAULT(RowNormTiling);
    GET_TILING_DATA(plan, tiling);
    const uint32_t width = plan.width;
    GlobalTensor<half> source, weights, target;
    GlobalTensor<float> scales;
    source.SetGlobalBuffer(reinterpret_cast<__gm__ half*>(x));
    weights.SetGlobalBuffer(reinterpret_cast<__gm__ half*>(gamma));
    target.SetGlobalBuffer(reinterpret_cast<__gm__ half*>(y));
    scales.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(rstd));

    TPipe pipe;
    TQue<TPosition::VECIN, 1> loaded;
    TQue<TPosition::VECOUT, 1> computed, computedScales;
    TBuf<TPosition::VECCALC> floats;
    pipe.InitBuffer(loaded, 2, plan.rowsPerTile * width * sizeof(half));
    pipe.InitBuffer(computed, 2, plan.rowsPerTile * width * sizeof(half));
    pipe.InitBuffer(computedScales, 2, plan.rowsPerTile * sizeof(float));
    pipe.InitBuffer(floats, 3 * width * sizeof(float));
    const LocalTensor<float> weight = floats.Get<float>(), row = weight[width], squares = row[width];

    LocalTensor<half> in = loaded.AllocTensor<half>();
    DataCopy(in, weights, width);
    loaded.EnQue(in);
    in = loaded.DeQue<half>();
    Cast(weight, in, RoundMode::CAST_NONE, width);
    loaded.FreeTensor(in);

    const uint32_t first = GetBlockIdx() * plan.rowsPerCore;
    const uint32_t end = min(first + plan.rowsPerCore, plan.rows);
    for (uint32_t at = first; at < end; at += plan.rowsPerTile) {
        const uint32_t rows = min(plan.rowsPerTile, end - at);
        in = loaded.AllocTensor<half>();
        DataCopy(in, source[uint64_t{at} * width], rows * width);
        loaded.EnQue(in);

        in = loaded.DeQue<half>();
        LocalTensor<half> out = computed.AllocTensor<half>();
        LocalTensor<float> outScales = computedScales.AllocTensor<float>();
        for (uint32_t each = 0; each < rows; ++each) {
            Cast(row, in[each * width], RoundMode::CAST_NONE, width);
            Mul(squares, row, row, width);
            ReduceSum(squares, squares, squares, width);
            const float scale = 1 / sqrt(squares.GetValue(0) / static_cast<int32_t>(width) + 1e-6F);
            outScales.SetValue(each, scale);
            Muls(row, row, scale, width);
            Mul(row, row, weight, width);
            Cast(out[each * width], row, RoundMode::CAST_NONE, width);
        }
        loaded.FreeTensor(in);
        computed.EnQue(out);
        computedScales.EnQue(outScales);

        out = computed.DeQue<half>();
        outScales = computedScales.DeQue<float>();
        DataCopy(target[uint64_t{at} * width], out, rows * width);
        DataCopyPad(scales[at], outScales, DataCopyExtParams(1, rows * sizeof(float), 0, 0, 0));
        computed.FreeTensor(out);
        computedScales.FreeTensor(outScales);
    }
}
