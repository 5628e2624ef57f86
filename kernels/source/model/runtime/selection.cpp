// Comparisons, which give a bit for each lane, and the choice of lanes by such bits.
#include "runtime/arithmetic.h"
#include "runtime/hashing.h"
#include "runtime/lanes.h"

namespace tiletune {
namespace {

constexpr uint32_t BORROWED_FROM_END = 8 * 1024;  // of UB: Select keeps its scalar, or its mask's address, there

template <class T>
bool Holds(Comparison how, T a, T b) {
    const bool results[] = {(a < b), (a > b), a == b, a <= b, a >= b, a != b};
    return results[static_cast<int>(how)];
}

void CompareLanes(uint8_t* bits, Source a, Source b, Comparison how, uint32_t count) {
    bool holds[CHUNK];
    if (IsFloat(a.type)) {
        float buffers[2][CHUNK];
        const float* first = AsFloats(a, count, buffers[0]);
        const float* second = AsFloats(b, count, buffers[1]);
        const bool isHashed = IsHashing() && how != Comparison::EQ && how != Comparison::NE;
        for (uint32_t lane = 0; lane < count; ++lane) {
            const bool exact = Holds(how, first[lane], second[lane]);
            holds[lane] = isHashed ? HashComparison(first[lane], second[lane], exact) : exact;
        }
    } else {
        int64_t buffers[2][CHUNK];
        AsIntegers(a, count, buffers[0]);
        AsIntegers(b, count, buffers[1]);
        for (uint32_t lane = 0; lane < count; ++lane) {
            holds[lane] = Holds(how, buffers[0][lane], buffers[1][lane]);
        }
    }
    memset(bits, 0, count / 8);
    for (uint32_t lane = 0; lane < count; ++lane) {
        bits[lane / 8] |= holds[lane] ? 1 << lane % 8 : 0;
    }
}

void CheckBorrowedUb() {
    const uint32_t block = (UbBytes() - BORROWED_FROM_END) / BLOCK_BYTES;
    for (const auto& ofPipe : core->memory->touches) {
        const int32_t event = ofPipe[WRITES].ofBlock[block];
        if (event >= core->firstEvent && core->ubInUse > block * BLOCK_BYTES) {
            Report(Severity::WARNING, "borrowed UB", currentSite, events[event].site,
                   "Select overwrites UB at %u B on a device, and the kernel keeps data there, from @",
                   block * BLOCK_BYTES);
        }
    }
}

}  // namespace

// The mask does not apply: whole repeats are compared. With no target, the bits go to the compare register.
void Compare(const Ub* target, const Operand& a, const Operand& b, Comparison how, uint32_t repeats) {
    BeginCall();
    const Type type = a.at.type;
    const Plan plan = Plan::Whole(repeats, BitsOf(type));
    const uint32_t bytes = plan.Width() / 8;
    Issue(VECTOR, Work::compare, repeats);
    plan.Read(a);
    plan.Read(b);
    if (target != nullptr && repeats > 0) {
        RequireAligned(*target);
        Write(VECTOR, *target, {target->address, uint64_t{bytes} * repeats});
    }
    if (!HasData()) {
        return;
    }
    Register first(a);
    Register second(b);
    plan.EachRepeat([&](uint32_t repeat, const Pass& pass) {
        uint8_t* bits = target == nullptr ? core->compared : UbPointer(target->address + repeat * bytes);
        CompareLanes(bits, {first.Fetch(repeat, pass), type}, {second.Fetch(repeat, pass), type}, how, pass.length);
    });
}

// Where `bits` or `b` is null, the compare register holds the bits, their address, or the scalar.
void Select(const Operand& target, const Ub* bits, const Operand& a, const Operand* b, Selection how,
            const Lanes& lanes) {
    BeginCall();
    const uint32_t size = BytesOf(target.at.type);
    const Plan plan(lanes, 8 * size);
    const bool isRepeated = how == Selection::VSEL_CMPMASK_SPR;
    if (bits != nullptr && b != nullptr && !isRepeated) {
        CheckBorrowedUb();
        Issue(VECTOR, Work::copy, 1);
    }
    Issue(VECTOR, Work::compare, plan.Repeats());
    const Operand other = b != nullptr ? *b : Operand{.at = a.at, .scalar = core->compared};
    const Ub chooser = bits != nullptr ? *bits : UbAt(Peek<uint32_t>(core->compared), Type::U8);
    const bool isInUb = bits != nullptr || (!isRepeated && HasData());
    if (isInUb) {
        const uint64_t count = plan.Count() > 0 ? plan.Count() : uint64_t{plan.Repeats()} * plan.Width();
        RequireAligned(chooser);
        Read(VECTOR, chooser,
             {chooser.address, CeilDiv(isRepeated ? std::min<uint64_t>(count, plan.Width()) : count, 8)});
    }
    plan.Read(plan.Placed(a));
    plan.Read(plan.Placed(other));
    plan.Write(plan.Placed(target));
    if (!HasData()) {
        return;
    }
    Register first(plan.Placed(a));
    Register second(plan.Placed(other));
    plan.EachRepeat([&](uint32_t repeat, const Pass& pass) {
        const uint32_t offset = isRepeated ? 0 : repeat * plan.Width() / 8;
        const uint8_t* chosen = isInUb ? UbPointer(chooser.address + offset) : core->compared;
        const uint8_t* sources[] = {second.Fetch(repeat, pass), first.Fetch(repeat, pass)};
        uint8_t result[REPEAT_BYTES];
        for (uint32_t byte = 0, lane = 0; lane < pass.length; ++lane) {
            const uint8_t* source = sources[chosen[lane / 8] >> lane % 8 & 1];
            for (const uint32_t end = byte + size; byte < end; ++byte) {
                result[byte] = source[byte];
            }
        }
        PutLanes(plan.Placed(target), repeat, pass, result);
    });
}

void SetCompareRegister(const Ub& source) {
    BeginCall();
    Issue(VECTOR, Work::copy, 0);
    Read(VECTOR, source, {source.address, sizeof core->compared});
    memcpy(core->compared, UbPointer(source.address), sizeof core->compared);
}

void GetCompareRegister(const Ub& target) {
    BeginCall();
    Issue(VECTOR, Work::copy, 0);
    Write(VECTOR, target, {target.address, sizeof core->compared});
    memcpy(UbPointer(target.address), core->compared, sizeof core->compared);
}

}  // namespace tiletune
