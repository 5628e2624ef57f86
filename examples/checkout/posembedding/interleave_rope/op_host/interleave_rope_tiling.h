// A stand-in for trying `tiletune patch`. It is not the vendor's code: only the names and the layout are theirs.
#pragma once

namespace optiling {
BEGIN_TILING_DATA_DEF(InterleaveRopeTilingData)
TILING_DATA_FIELD_DEF(int64_t, numBlocks);
TILING_DATA_FIELD_DEF(int64_t, splitAxis);
TILING_DATA_FIELD_DEF(int64_t, batchSize);
TILING_DATA_FIELD_DEF(int64_t, numHead);
TILING_DATA_FIELD_DEF(int64_t, seqLength);
TILING_DATA_FIELD_DEF(int64_t, hiddenDim);
TILING_DATA_FIELD_DEF(int64_t, batchsPerBlock);
TILING_DATA_FIELD_DEF(int64_t, batchsLastBlock);
TILING_DATA_FIELD_DEF(int64_t, batchLoops);
TILING_DATA_FIELD_DEF(int64_t, batchPerLoop);
TILING_DATA_FIELD_DEF(int64_t, batchLastLoop);
TILING_DATA_FIELD_DEF(int64_t, hiddenDimCountPerBlock);
TILING_DATA_FIELD_DEF(int64_t, hiddenDimCountLastBlock);
TILING_DATA_FIELD_DEF(int64_t, hiddenDimLoopsPerBlock);
TILING_DATA_FIELD_DEF(int64_t, hiddenDimCountPerLoopPerBlock);
TILING_DATA_FIELD_DEF(int64_t, hiddenDimCountLastLoopPerBlock);
TILING_DATA_FIELD_DEF(int64_t, hiddenDimLoopsLastBlock);
TILING_DATA_FIELD_DEF(int64_t, hiddenDimCountPerLoopLastBlock);
TILING_DATA_FIELD_DEF(int64_t, hiddenDimCountLastLoopLastBlock);
END_TILING_DATA_DEF;

ge::graphStatus VendorsRule(gert::TilingContext* context);
}  // namespace optiling
