#include "runtime/lanes.h"

#include <algorithm>

namespace tiletune {
namespace {

uint64_t LowBits(uint64_t count) { return count >= 64 ? ~0ULL : (1ULL << count) - 1; }

// The pieces of a run of lanes that are contiguous in UB, as bytes of the repeat.
template <class Visit>
void EachPiece(const Operand& operand, uint32_t lane, uint32_t count, Visit visit) {
    const uint32_t bits = BitsOf(operand.at.type);
    const uint32_t end = CeilDiv(uint64_t{lane + count} * bits, 8);
    for (uint32_t byte = lane * bits / 8; byte < end;) {
        const uint32_t stop = operand.blockStride == 1 ? end : std::min(end, (byte / BLOCK_BYTES + 1) * BLOCK_BYTES);
        visit(byte, stop - byte);
        byte = stop;
    }
}

}  // namespace

void SetCounting(bool counting) { core->counting = counting; }

void SetMask(const Lanes& lanes) {
    if (lanes.form == Lanes::COUNT) {
        core->counting = false;
        core->mask[0] = core->mask[1] = ~0ULL;
    } else if (lanes.form == Lanes::BITS || (lanes.form == Lanes::FIRST && core->counting)) {
        core->mask[0] = lanes.low;
        core->mask[1] = lanes.high;
    } else if (lanes.form == Lanes::FIRST) {
        core->mask[0] = LowBits(lanes.low);
        core->mask[1] = lanes.low > 64 ? LowBits(lanes.low - 64) : 0;
    }
}

Plan::Plan(const Lanes& lanes, uint32_t widestBits)
    : width_(8 * REPEAT_BYTES / std::max(widestBits, 8U)), isPacked_(lanes.form == Lanes::COUNT) {
    SetMask(lanes);
    if (isPacked_ || core->counting) {
        count_ = static_cast<uint32_t>(isPacked_ ? lanes.low : core->mask[0]);
        const auto whole = static_cast<uint32_t>(count_ / width_);
        const auto rest = static_cast<uint32_t>(count_ % width_);
        passes_[0] = {0, whole, width_, false, {}};
        passes_[1] = {whole, rest > 0 ? 1U : 0U, rest, false, {}};
        return;
    }
    const uint64_t low = core->mask[0] & LowBits(width_);
    const uint64_t high = width_ > 64 ? core->mask[1] : 0;
    const uint32_t length = high != 0 ? 128 - __builtin_clzll(high) : low != 0 ? 64 - __builtin_clzll(low) : 0;
    const auto on = static_cast<uint32_t>(__builtin_popcountll(low) + __builtin_popcountll(high));
    passes_[0] = {0, length > 0 ? lanes.repeats : 0, length, on != length, {low, high}};
    if (on == width_ || (on == length && lanes.repeats == 1)) {
        count_ = uint64_t{length} * lanes.repeats;
    }
}

Plan Plan::Whole(uint32_t repeats, uint32_t bits) {
    Plan plan;
    plan.width_ = 8 * REPEAT_BYTES / bits;
    plan.count_ = uint64_t{repeats} * plan.width_;
    plan.passes_[0] = {0, repeats, plan.width_, false, {}};
    return plan;
}

Operand Plan::Placed(Operand operand) const {
    if (isPacked_) {
        operand.blockStride = 1;
        operand.repeatStride = width_ * BitsOf(operand.at.type) / (8 * BLOCK_BYTES);
    }
    return operand;
}

bool Plan::IsDense(const Operand& operand) const {
    const bool isAbutting = operand.repeatStride * 8 * BLOCK_BYTES == width_ * BitsOf(operand.at.type);
    return count_ > 0 && (operand.scalar != nullptr || (operand.blockStride == 1 && (isAbutting || Repeats() == 1)));
}

void Plan::Access(const Operand& operand, void (*access)(Pipe, const Ub&, Span)) const {
    if (operand.scalar != nullptr || Repeats() == 0) {
        return;
    }
    RequireAligned(operand.at);
    if (IsDense(operand)) {
        access(VECTOR, operand.at, {operand.at.address, CeilDiv(count_ * BitsOf(operand.at.type), 8)});
        return;
    }
    for (const Pass& pass : passes_) {
        pass.EachRun([&](uint32_t lane, uint32_t count) {
            EachPiece(operand, lane, count, [&](uint32_t byte, uint32_t bytes) {
                if (operand.blockStride != 0 || byte < BLOCK_BYTES || pass.hasHoles) {
                    const uint64_t stride = uint64_t{operand.repeatStride} * BLOCK_BYTES;
                    access(VECTOR, operand.at, {AddressOf(operand, pass.first, byte), bytes, pass.repeats, stride});
                }
            });
        });
    }
}

uint64_t AddressOf(const Operand& operand, uint32_t repeat, uint32_t byte) {
    const uint64_t block = uint64_t{repeat} * operand.repeatStride + uint64_t{byte / BLOCK_BYTES} * operand.blockStride;
    return operand.at.address + block * BLOCK_BYTES + byte % BLOCK_BYTES;
}

Register::Register(const Operand& operand) : operand_(operand) {
    if (operand.scalar != nullptr) {
        memcpy(bytes_, operand.scalar, BytesOf(operand.at.type));
        for (uint32_t filled = BytesOf(operand.at.type); filled < REPEAT_BYTES; filled *= 2) {
            memcpy(bytes_ + filled, bytes_, filled);
        }
    }
}

const uint8_t* Register::Fetch(uint32_t repeat, const Pass& pass) {
    if (operand_.scalar != nullptr) {
        return bytes_;
    }
    if (operand_.blockStride == 1) {
        return UbPointer(AddressOf(operand_, repeat, 0));
    }
    for (uint32_t byte = 0; byte * 8 < pass.length * BitsOf(operand_.at.type); byte += BLOCK_BYTES) {
        memcpy(bytes_ + byte, UbPointer(AddressOf(operand_, repeat, byte)), BLOCK_BYTES);
    }
    return bytes_;
}

void PutLanes(const Operand& target, uint32_t repeat, const Pass& pass, const uint8_t* values) {
    pass.EachRun([&](uint32_t lane, uint32_t count) {
        EachPiece(target, lane, count, [&](uint32_t byte, uint32_t bytes) {
            memmove(UbPointer(AddressOf(target, repeat, byte)), values + byte, bytes);
        });
    });
}

}  // namespace tiletune
