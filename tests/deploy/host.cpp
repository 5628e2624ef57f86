// A stand-in for the vendor's host code. It reads calls from standard input, each with the key and data size that the
// vendor's rule left, runs the lines that `tiletune patch` would add, and prints what would then be launched.

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <iostream>
#include <string>
#include <vector>

#include "tilings.h"

namespace ge {
enum DataType { DT_FLOAT, DT_FLOAT16, DT_BF16, DT_INT8, DT_UINT8, DT_INT16, DT_INT32, DT_INT64 };
inline int GetSizeByDataType(DataType dtype) { return "\4\2\2\1\1\2\4\10"[dtype]; }
}  // namespace ge

template <class T>
T Next() {
    T value{};
    std::cin >> value;
    return value;
}

inline std::vector<int64_t> NextList() {
    std::vector<int64_t> list(Next<size_t>());
    for (int64_t& item : list) std::cin >> item;
    return list;
}

struct Tensor {
    ge::DataType dtype = static_cast<ge::DataType>(Next<int>());
    std::vector<int64_t> dims = NextList();

    const Tensor& GetStorageShape() const { return *this; }
    size_t GetDimNum() const { return dims.size(); }
    int64_t GetDim(size_t axis) const { return dims[axis]; }
    ge::DataType GetDataType() const { return dtype; }
    template <class T>
    const T* GetData() const { return static_cast<const T*>(static_cast<const void*>(dims.data())); }
};

struct Context {
    std::string op = Next<std::string>();
    uint32_t cores = Next<uint32_t>();
    uint64_t ub = Next<uint64_t>(), key = Next<uint64_t>();
    size_t size = Next<size_t>(), capacity = Next<size_t>();
    std::vector<Tensor> inputs = std::vector<Tensor>(Next<size_t>());  // a tensor of values has them as its dims
    std::vector<int64_t> attrs = NextList();                           // as bits
    size_t workspace = std::getenv("WORKSPACE") ? std::stoull(std::getenv("WORKSPACE")) : 0;  // the vendor's
    uint32_t block_dim = 0;
    unsigned char data[2048] = {};

    const char* GetNodeType() const { return op.c_str(); }
    const Context* GetPlatformInfo() const { return this; }
    const Tensor* GetInputShape(size_t i) const { return &inputs.at(i); }
    const Tensor* GetInputDesc(size_t i) const { return &inputs.at(i); }
    const Tensor* GetInputTensor(size_t i) const { return &inputs.at(i); }
    const Context* GetAttrs() const { return this; }
    template <class T>
    const T* GetAttrPointer(size_t i) const { return static_cast<const T*>(static_cast<const void*>(&attrs.at(i))); }
    Context* GetRawTilingData() { return this; }
    size_t GetCapacity() const { return capacity; }
    size_t GetDataSize() const { return size; }
    void* GetData() { return data; }
    void SetDataSize(size_t bytes) { size = bytes; }
    size_t* GetWorkspaceSizes(size_t) { return &workspace; }
    uint64_t GetTilingKey() const { return key; }
    void SetTilingKey(uint64_t value) { key = value; }
    void SetBlockDim(uint32_t value) { block_dim = value; }
};

namespace platform_ascendc {
enum class CoreMemType { UB };
struct PlatformAscendC {
    explicit PlatformAscendC(const Context* given) : info(given) {}
    uint32_t GetCoreNumAiv() const { return info->cores; }
    void GetCoreMemSize(CoreMemType, uint64_t& bytes) const { bytes = info->ub; }
    const Context* info;
};
}  // namespace platform_ascendc

// The host of a declared kernel or a plug-in takes what it needs of a hit, and has no vendor's tiling to replace.
inline void Take(Context* context, const std::optional<tiletune::Tiling>& hit) {
    if (!hit) return;
    context->key = hit->key;
    context->block_dim = hit->block_dim;
    context->workspace = hit->workspace_bytes;
    context->size = hit->data.size();
    std::memcpy(context->data, hit->data.data(), hit->data.size());
}

static void Tile(Context* context) {
#include "patched.inc"
}

int main() {
    for (size_t calls = Next<size_t>(); calls > 0; --calls) {
        Context context;
        Tile(&context);
        if (context.block_dim == 0) {
            std::puts("vendor");
            continue;
        }
        std::printf("%s %u %zu ", std::to_string(context.key).c_str(), context.block_dim, context.workspace);
        for (size_t i = 0; i < context.size; ++i) std::printf("%02x", static_cast<unsigned>(context.data[i]));
        std::puts("");
    }
}
