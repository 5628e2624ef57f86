// Moves between global memory and UB, by the transfer pipes and by the scalar unit.
#include "runtime/gm.h"

namespace tiletune {
namespace {

constexpr uint32_t MOST_ROWS = 4095;
constexpr uint64_t FILL_BYTES = 255 * uint64_t{BLOCK_BYTES};  // at a time, in InitGlobalMemory

uint64_t Extent(const Rows& rows, uint64_t stride) { return (rows.count - 1) * stride + rows.bytes; }

void IssueTransfer(Pipe pipe, int16_t tensor, const Rows& rows, uint64_t stride) {
    if (rows.count > MOST_ROWS) {
        Report(Severity::ERROR, "too many rows", currentSite, 0, "blockCount is %u, and the instruction holds up to %u",
               rows.count, MOST_ROWS);
    }
    Event& event = Issue(pipe, Work::transfer, rows.count);
    event.tensor = tensor;
    event.rowBytes = rows.bytes;
    event.strideBytes = stride;
}

void Repeat(uint8_t* target, uint64_t bytes, const void* element, uint32_t elementBytes) {
    for (uint64_t at = 0; at < bytes; ++at) {
        target[at] = static_cast<const uint8_t*>(element)[at % elementBytes];
    }
}

void PadRow(uint64_t row, uint64_t bytes, const Padding& padding, uint32_t elementBytes) {
    const uint64_t left = uint64_t{padding.left} * elementBytes;
    const uint64_t end = row + left + bytes;
    const uint64_t right = RoundUp(left + bytes + uint64_t{padding.right} * elementBytes, BLOCK_BYTES) - left - bytes;
    if (padding.left == 0 && padding.right == 0) {
        if (right > 0 && bytes >= elementBytes) {
            MarkFiller(end, UbPointer(row), UbPointer(end - elementBytes), elementBytes);
        }
    } else if (padding.isSet) {
        Repeat(UbPointer(row), left, padding.value, elementBytes);
        Repeat(UbPointer(end), right, padding.value, elementBytes);
    } else {
        MarkUnwritten(row, left);
        MarkUnwritten(end, right);
    }
}

void IssueScalarAccess(const void* address, Work whenCached) {
    const uintptr_t line = reinterpret_cast<uintptr_t>(address) / CACHE_LINE_BYTES;
    uintptr_t& cached = core->cachedLines[(line ^ line >> 30) % std::size(core->cachedLines)];
    Issue(SCALAR, cached == line ? whenCached : Work::scalar_miss, 1);
    cached = line;
}

}  // namespace

void Load(const Ub& target, const void* source, const Rows& rows, const Padding* padding) {
    BeginCall();
    if (rows.count == 0 || rows.bytes == 0) {
        return;
    }
    const uint32_t elementBytes = BytesOf(target.type);
    const uint64_t left = padding == nullptr ? 0 : uint64_t{padding->left} * elementBytes;
    const uint64_t right = padding == nullptr ? 0 : uint64_t{padding->right} * elementBytes;
    RequireAligned(target);
    IssueTransfer(LOAD, -1, rows, rows.sourceStride);
    Write(LOAD, target,
          {target.address, RoundUp(left + rows.bytes + right, BLOCK_BYTES), rows.count, rows.targetStride});
    const int16_t tensor = events.back().tensor = TensorAt(source, Extent(rows, rows.sourceStride), false);
    if (!HasData() && rows.sourceStride == rows.bytes) {
        ReadRun(LOAD, tensor, source, rows.count * rows.bytes, nullptr);
        return;
    }
    for (uint64_t row = 0; row < rows.count; ++row) {
        const uint64_t start = target.address + row * rows.targetStride;
        ReadRun(LOAD, tensor, static_cast<const uint8_t*>(source) + row * rows.sourceStride, rows.bytes,
                HasData() ? UbPointer(start + left) : nullptr);
        if (padding != nullptr && HasData()) {
            PadRow(start, rows.bytes, *padding, elementBytes);
        }
    }
}

void Store(void* target, const Ub& source, const Rows& rows) {
    BeginCall();
    if (rows.count == 0 || rows.bytes == 0) {
        return;
    }
    RequireAligned(source);
    IssueTransfer(STORE, -1, rows, rows.targetStride);
    events.back().ubAddress = source.address;
    events.back().ubStride = rows.sourceStride;
    Read(STORE, source, {source.address, rows.bytes, rows.count, rows.sourceStride});
    const int16_t tensor = events.back().tensor = TensorAt(target, Extent(rows, rows.targetStride), true);
    if (rows.targetStride == rows.bytes && (!HasData() || rows.sourceStride == rows.bytes)) {
        WriteRun(STORE, tensor, target, rows.count * rows.bytes, HasData() ? UbPointer(source.address) : nullptr);
        return;
    }
    for (uint64_t row = 0; row < rows.count; ++row) {
        WriteRun(STORE, tensor, static_cast<uint8_t*>(target) + row * rows.targetStride, rows.bytes,
                 HasData() ? UbPointer(source.address + row * rows.sourceStride) : nullptr);
    }
}

void Move(const Ub& target, const Ub& source, const Rows& rows) {
    BeginCall();
    if (rows.count == 0 || rows.bytes == 0) {
        return;
    }
    RequireAligned(target);
    RequireAligned(source);
    Issue(VECTOR, Work::copy, rows.count * CeilDiv(rows.bytes, REPEAT_BYTES));
    Read(VECTOR, source, {source.address, rows.bytes, rows.count, rows.sourceStride});
    Write(VECTOR, target, {target.address, rows.bytes, rows.count, rows.targetStride});
    for (uint64_t row = 0; HasData() && row < rows.count; ++row) {
        memmove(UbPointer(target.address + row * rows.targetStride),
                UbPointer(source.address + row * rows.sourceStride), rows.bytes);
    }
}

void FillGlobal(void* target, uint64_t count, const void* value, Type type) {
    BeginCall();
    const uint64_t bytes = count * BytesOf(type);
    if (bytes == 0) {
        return;
    }
    const int16_t tensor = TensorAt(target, bytes, true);
    uint8_t filled[FILL_BYTES];
    Repeat(filled, FILL_BYTES, value, BytesOf(type));
    Issue(VECTOR, Work::copy, CeilDiv(FILL_BYTES, REPEAT_BYTES));
    Await(STORE, Completion(VECTOR));
    for (uint64_t done = 0; done < bytes; done += FILL_BYTES) {
        const uint64_t length = std::min(FILL_BYTES, bytes - done);
        IssueTransfer(STORE, tensor, {1, length, length, length}, length);
        WriteRun(STORE, tensor, static_cast<uint8_t*>(target) + done, length, HasData() ? filled : nullptr);
    }
}

void SetAtomic(Op op, Type type) {
    core->atomic = op;
    core->atomicType = type;
}

void SetAtomicType(Type type) { core->atomicType = type; }

void ReadGlobal(const void* at, void* value, uint32_t bytes) {
    BeginCall();
    const int16_t tensor = TensorAt(at, bytes, false);
    ReadRun(SCALAR, tensor, at, bytes, static_cast<uint8_t*>(value));
    IssueScalarAccess(at, Work::scalar_read);
    if (request.regions[tensor].role != Role::CONSTANT) {
        ++scalarReadCount;
        if (request.mode == Mode::BLIND) {
            memset(value, request.garbage, bytes);
        }
    }
}

void WriteGlobal(void* at, const void* value, uint32_t bytes) {
    BeginCall();
    IssueScalarAccess(at, Work::scalar_write);
    WriteRun(SCALAR, TensorAt(at, bytes, true), at, bytes, static_cast<const uint8_t*>(value));
}

// The kernel gets a reference. It is taken to write an output through it, and to read anything else.
void* ExposeGlobal(void* at, uint32_t bytes) {
    BeginCall();
    static uint8_t spare[16];
    const int16_t tensor = TensorAt(at, bytes, false);
    const Region& region = request.regions[tensor];
    IssueScalarAccess(at, Work::scalar_read);
    ++scalarReadCount;
    gmChangeCount += region.role == Role::INPUT ? 0 : 1;
    if (region.role == Role::INPUT) {
        ReadRun(SCALAR, tensor, at, bytes, nullptr);
    } else if (region.role == Role::OUTPUT) {
        WriteRun(SCALAR, TensorAt(at, bytes, true), at, bytes, static_cast<const uint8_t*>(at));
    }
    const bool isInside = at >= region.start && static_cast<uint8_t*>(at) + bytes <= region.start + region.bytes;
    return isInside && request.mode != Mode::BLIND ? at : memset(spare, request.garbage, sizeof spare);
}

}  // namespace tiletune
