// Sums, maxima and minima. Within a repeat the device adds neighbours, level by level, rounding each time.
#include <algorithm>
#include <cmath>

#include "runtime/arithmetic.h"
#include "runtime/hashing.h"
#include "runtime/lanes.h"

namespace tiletune {
namespace {

struct Reduced {
    float value;
    uint32_t index;
};

float IdentityOf(Op op) { return op == Op::ADD ? 0 : op == Op::MAX ? -INFINITY : INFINITY; }

bool Beats(Op op, float a, float b) { return (op == Op::MAX ? a > b : a < b) || (std::isnan(a) && !std::isnan(b)); }

// Takes `count` values, a power of two, and destroys them.
Reduced Tree(Op op, float* values, uint32_t count, Type type) {
    uint32_t best = 0;
    for (uint32_t lane = 1; op != Op::ADD && lane < count; ++lane) {
        best = Beats(op, values[lane], values[best]) ? lane : best;
    }
    for (; count > 1 && op == Op::ADD && type == Type::F32 && !IsHashing(); count /= 2) {  // the usual case, inlined
        for (size_t pair = 0; pair < count / 2; ++pair) {
            values[pair] = values[2 * pair] + values[2 * pair + 1];
        }
    }
    for (; count > 1; count /= 2) {
        for (size_t pair = 0; pair < count / 2; ++pair) {
            values[pair] = Combine(op, values[2 * pair], values[2 * pair + 1], type);
        }
    }
    return {values[0], best};
}

void Unmasked(Op op, Source source, const Pass& pass, uint32_t width, float* values) {
    if (!IsFloat(source.type)) {
        Refuse("a reduction of integers, which the 910B lacks too");
    }
    const float* given = AsFloats(source, pass.length, values);
    if (pass.length == width && !pass.hasHoles) {
        memmove(values, given, width * sizeof(float));
        return;
    }
    for (uint32_t lane = 0; lane < width; ++lane) {
        values[lane] = pass.IsOn(lane) ? given[lane] : IdentityOf(op);
    }
}

void Encode(uint8_t (&fields)[2][8], const Reduced& reduced, Type type) {
    PutFloats({fields[0], type}, &reduced.value, 1);
    Poke<uint64_t>(fields[1], 0, reduced.index);
}

// Over every lane of every repeat. A sum is carried from repeat to repeat in float32.
Reduced Total(Op op, const Plan& plan, const Operand& source) {
    const Type type = source.at.type;
    Reduced total{IdentityOf(op), 0};
    float best = total.value;
    Register lanes(source);
    plan.EachRepeat([&](uint32_t repeat, const Pass& pass) {
        float values[CHUNK];
        Unmasked(op, {lanes.Fetch(repeat, pass), type}, pass, plan.Width(), values);
        const Reduced part = Tree(op, values, plan.Width(), type);
        if (op != Op::ADD && (repeat == 0 || Beats(op, part.value, best))) {
            best = part.value;
            total.index = repeat * source.repeatStride * BLOCK_BYTES / BytesOf(type) + part.index;
        }
        total.value = Combine(op, total.value, part.value, op == Op::ADD ? Type::F32 : type);
    });
    alignas(float) uint8_t narrow[4];
    Cast({narrow, type}, {&total.value, Type::F32}, Rounding::CAST_NONE, 1, 1);
    total.value = *AsFloats({narrow, type}, 1, &best);
    return total;
}

}  // namespace

// `targetStride` counts the results of one repeat. A group whose lanes are all off leaves its result as it was.
void ReduceGroups(Op op, Group group, const Ub& target, uint32_t targetStride, const Operand& source,
                  const Lanes& lanes, Order order) {
    BeginCall();
    const Type type = source.at.type;
    const uint32_t size = BytesOf(type);
    const Plan plan(lanes, 8 * size);
    const uint32_t width = group == Group::PAIR ? 2 : group == Group::BLOCK ? BLOCK_BYTES / size : plan.Width();
    const uint32_t fields = order <= Order::ORDER_INDEX_VALUE ? 2 : 1;
    const uint64_t resultBytes = uint64_t{fields} * size;
    const uint64_t repeatBytes = plan.Width() / width * resultBytes;
    Issue(VECTOR, group == Group::REPEAT ? Work::reduce : Work::block_reduce, plan.Repeats());
    plan.Read(source);
    RequireAligned(target, std::min<uint64_t>(repeatBytes, BLOCK_BYTES));
    plan.EachPass([&](const Pass& pass) {
        const uint64_t stride = targetStride * repeatBytes;
        const uint64_t bytes = CeilDiv(pass.length, width) * resultBytes;
        Write(VECTOR, target, {target.address + pass.first * stride, bytes, pass.repeats, stride});
    });
    if (!HasData()) {
        return;
    }
    const Reduced total = group == Group::REPEAT && op != Op::ADD ? Total(op, plan, source) : Reduced{};
    Register fetched(source);
    plan.EachRepeat([&](uint32_t repeat, const Pass& pass) {
        float values[CHUNK];
        Unmasked(op, {fetched.Fetch(repeat, pass), type}, pass, plan.Width(), values);
        uint8_t* result = UbPointer(target.address + uint64_t{repeat} * targetStride * repeatBytes);
        for (uint32_t first = 0; first < pass.length; first += width, result += resultBytes) {
            bool isAnyOn = !pass.hasHoles;
            for (uint32_t lane = first; !isAnyOn && lane < first + width; ++lane) {
                isAnyOn = pass.IsOn(lane);
            }
            Encode(core->reduced, Tree(op, values + first, width, type), type);
            const uint32_t leading = order == Order::ORDER_INDEX_VALUE || order == Order::ORDER_ONLY_INDEX ? 1 : 0;
            for (size_t field = 0; isAnyOn && field < fields; ++field) {
                memcpy(result + field * size, core->reduced[(leading + field) % 2], size);
            }
        }
    });
    if (group == Group::REPEAT && op != Op::ADD) {
        Encode(core->reduced, total, type);
    }
}

// The device's library leaves the last step to the scalar unit, which waits for the vector pipe.
void ReduceAll(Op op, const Ub& target, const Operand& source, const Ub* scratch, const Lanes& lanes, bool withIndex) {
    BeginCall();
    const Type type = source.at.type;
    const uint64_t size = BytesOf(type);
    const Plan plan(lanes, BitsOf(type));
    if (plan.Repeats() == 0) {
        return;
    }
    Issue(VECTOR, Work::reduce, plan.Repeats());
    plan.Read(plan.Placed(source));
    if (HasData()) {
        Encode(core->reduced, Total(op, plan, plan.Placed(source)), type);
    }
    if (scratch != nullptr) {
        const uint64_t partials = plan.Repeats() * (op == Op::ADD ? size : 2 * size);
        Issue(VECTOR, Work::reduce, CeilDiv(partials, REPEAT_BYTES));
        Write(VECTOR, *scratch, {scratch->address, partials});
    }
    Drain(VECTOR);
    RequireAligned(target, size);
    Write(SCALAR, target, {target.address, withIndex ? 2 * size : size});
    Issue(SCALAR, Work::scalar_read, 1);
    memcpy(UbPointer(target.address), core->reduced[0], size);
    if (withIndex) {
        memcpy(UbPointer(target.address + size), core->reduced[1], size);
    }
}

void ReadReduction(void* value, void* index, uint32_t bytes) {
    BeginCall();
    Drain(VECTOR);
    Issue(SCALAR, Work::scalar_read, 1);
    ++scalarReadCount;
    if (request.mode == Mode::BLIND) {
        memset(core->reduced, request.garbage, sizeof core->reduced);
    }
    memcpy(value, core->reduced[0], bytes);
    if (index != nullptr) {
        memcpy(index, core->reduced[1], bytes);
    }
}

// Of floats. Along rows, the device's library transposes, adds row to row, and transposes back.
void RunningSums(const Ub& target, const Ub& source, uint32_t rows, uint32_t length, bool alongRows) {
    BeginCall();
    const uint64_t count = uint64_t{rows} * length;
    for (uint32_t step = 0; step < (alongRows ? length : rows); ++step) {
        Issue(VECTOR, Work::add, CeilDiv((alongRows ? rows : length) * sizeof(float), REPEAT_BYTES));
    }
    Issue(VECTOR, Work::transpose, alongRows ? 2 * CeilDiv(count, 128) : 0);
    Read(VECTOR, source, {source.address, count * sizeof(float)});
    Write(VECTOR, target, {target.address, count * sizeof(float)});
    for (uint64_t at = 0; HasData() && at < count; ++at) {
        const bool isFirst = alongRows ? at % length == 0 : at < length;
        const float before = isFirst ? 0 : Peek<float>(UbPointer(target.address), at - (alongRows ? 1 : length));
        Poke(UbPointer(target.address), at,
             Combine(Op::ADD, before, Peek<float>(UbPointer(source.address), at), Type::F32));
    }
}

// Each row's result is written `copies` times.
void ReduceRows(Op op, const Ub& target, uint32_t copies, const Ub& source, uint32_t rows, uint32_t length,
                uint32_t stride) {
    BeginCall();
    const uint64_t size = BytesOf(source.type);
    const uint64_t resultBytes = BytesOf(target.type);
    const Plan plan({Lanes::COUNT, length, 0, 1}, 8 * size);
    Issue(VECTOR, Work::add, uint64_t{rows} * plan.Repeats());
    Issue(VECTOR, Work::reduce, rows);
    RequireAligned(source);
    Read(VECTOR, source, {source.address, length * size, rows, stride * size});
    Write(VECTOR, target, {target.address, uint64_t{rows} * copies * resultBytes});
    for (uint64_t row = 0; HasData() && row < rows; ++row) {
        Operand line{source};
        line.at.address += row * stride * size;
        const Reduced total = Total(op, plan, line);
        for (uint64_t copy = 0; copy < copies; ++copy) {
            PutFloats({UbPointer(target.address + (row * copies + copy) * resultBytes), target.type}, &total.value, 1);
        }
    }
}

}  // namespace tiletune
