// Instructions that work lane by lane. Repeats run in order, so a target with a stride of 0 accumulates.
#include <algorithm>

#include "runtime/arithmetic.h"
#include "runtime/lanes.h"

namespace tiletune {
namespace {

// The library's routines are priced as the nearest of those that have a constant.
Work WorkOf(Op op, const Operand& target, const Operand* b, uint32_t repeats) {
    const bool withScalar = b != nullptr && b->scalar != nullptr;
    // clang-format off
    switch (op) {
        case Op::COPY: return Work::copy;
        case Op::ADD: case Op::SUB: case Op::MAX: case Op::MIN: case Op::ADD_RELU: case Op::SUB_RELU:
            return withScalar ? Work::scalar : target.repeatStride == 0 && repeats > 1 ? Work::dependent_add : Work::add;
        case Op::MUL: case Op::MUL_ADD_DST: case Op::DST_MUL_ADD: case Op::DST_MUL_ADD_RELU:
            return withScalar ? Work::scalar : Work::mul;
        case Op::ABS: case Op::RELU: case Op::LEAKY_RELU: return Work::scalar;
        case Op::AND: case Op::OR: case Op::XOR: case Op::NOT: case Op::SHIFT_LEFT: case Op::SHIFT_RIGHT:
        case Op::SHIFT_RIGHT_ROUNDED: return Work::integer;
        case Op::DIV: return Work::div;
        case Op::EXP: case Op::LN: case Op::SQRT: case Op::RSQRT: case Op::RECIPROCAL: case Op::LOG2: case Op::LOG10:
            return Work::exp;
        case Op::FLOOR: case Op::CEIL: case Op::ROUND: case Op::TRUNC: case Op::FRAC: return Work::cast;
        case Op::SIGMOID: case Op::SILU: case Op::SWISH: case Op::SIGN: case Op::FMOD: return Work::sigmoid;
        case Op::TANH: case Op::GELU: case Op::FASTER_GELU: case Op::SINH: case Op::COSH: case Op::ATANH:
            return Work::gelu;
        case Op::POWER: case Op::ERF: case Op::ERFC: case Op::ASINH: case Op::ACOSH: return Work::power;
        default: return Work::cos;
    }
    // clang-format on
}

bool IsOnDevice(Type to, Type from, Rounding rounding) {
    const auto isAmong = [&](std::initializer_list<Type> types) { return std::ranges::count(types, to) > 0; };
    const bool isPlain = rounding == Rounding::CAST_NONE;
    const bool isNamed = !isPlain && rounding != Rounding::CAST_ODD;
    // clang-format off
    switch (from) {
        case Type::F32: return to == Type::F16 || (isNamed && isAmong({Type::F32, Type::BF16, Type::I16, Type::I32, Type::I64}));
        case Type::F16: return (isPlain && isAmong({Type::F32, Type::I4, Type::I8, Type::U8})) ||
                               (isNamed && isAmong({Type::I4, Type::I8, Type::U8, Type::I16, Type::I32}));
        case Type::BF16: return (isPlain && to == Type::F32) || (isNamed && to == Type::I32);
        case Type::I4: case Type::I8: case Type::U8: return isPlain && to == Type::F16;
        case Type::I16: return (isPlain && IsFloat(to) && to != Type::BF16) || (isNamed && to == Type::F16);
        case Type::I32: return to == Type::F16 || (isPlain && isAmong({Type::F32, Type::I16, Type::I64})) ||
                               (isNamed && to == Type::F32);
        case Type::I64: return (isPlain && to == Type::I32) || (isNamed && to == Type::F32);
        default: return false;
    }
    // clang-format on
}

// Whether a later repeat could read what an earlier one wrote.
bool Feeds(const Operand& target, const Operand& source, uint64_t count) {
    const uint64_t to = target.at.address;
    const uint64_t from = source.at.address;
    const bool isInPlace = to == from && BitsOf(target.at.type) <= BitsOf(source.at.type);
    return source.scalar == nullptr && !isInPlace && from < to + count * BytesOf(target.at.type) &&
           to < from + count * BytesOf(source.at.type);
}

// `calculate(target, a, b, count)` is given lanes that lie back to back.
template <class Function>
void Run(const Plan& plan, const Operand& target, const Operand& a, const Operand* b, bool readsTarget,
         Function calculate) {
    plan.Read(a);
    if (b != nullptr) {
        plan.Read(*b);
    }
    if (readsTarget) {
        plan.Read(target);
    }
    plan.Write(target);
    if (!HasData()) {
        return;
    }
    const auto isPlain = [&](const Operand& source) {
        return source.scalar == nullptr && plan.IsDense(source) && !Feeds(target, source, plan.Count());
    };
    if (plan.IsDense(target) && isPlain(a) && (b == nullptr || isPlain(*b))) {
        calculate(UbPointer(target.at.address), UbPointer(a.at.address),
                  b == nullptr ? nullptr : UbPointer(b->at.address), plan.Count());
        return;
    }
    Register first(a);
    Register second(b == nullptr ? a : *b);
    Register old(target);
    plan.EachRepeat([&](uint32_t repeat, const Pass& pass) {
        const uint8_t* other = b == nullptr ? nullptr : second.Fetch(repeat, pass);
        if (target.blockStride == 1 && !pass.hasHoles) {
            calculate(UbPointer(AddressOf(target, repeat, 0)), first.Fetch(repeat, pass), other, pass.length);
            return;
        }
        alignas(16) uint8_t result[REPEAT_BYTES];
        if (readsTarget) {
            memcpy(result, old.Fetch(repeat, pass), REPEAT_BYTES);
        }
        calculate(result, first.Fetch(repeat, pass), other, pass.length);
        PutLanes(target, repeat, pass, result);
    });
}

void ComputeRepeats(Op op, const Plan& plan, const Operand& target, const Operand& a, const Operand* b) {
    Run(plan, target, a, b, ReadsTarget(op), [&](void* out, const void* first, const void* second, uint64_t count) {
        Calculate(op, {out, target.at.type}, {first, a.at.type}, {second, (b == nullptr ? a : *b).at.type}, count);
    });
}

}  // namespace

void Compute(Op op, const Operand& target, const Operand& a, const Operand* b, const Lanes& lanes) {
    BeginCall();
    // The library computes its harder routines in float32.
    const uint32_t bits = std::max(BitsOf(target.at.type), BitsOf(a.at.type));
    const uint32_t passes = op >= Op::SIGMOID && bits == 16 ? 2 : 1;
    const Plan plan(lanes, bits);
    Issue(VECTOR, WorkOf(op, plan.Placed(target), b, plan.Repeats()), uint64_t{passes} * plan.Repeats());
    const Operand second = plan.Placed(b == nullptr ? a : *b);
    ComputeRepeats(op, plan, plan.Placed(target), plan.Placed(a), b == nullptr ? nullptr : &second);
}

void SetDequantScale(float scale) { core->dequantScale = scale; }

void Convert(const Operand& target, const Operand& source, Rounding rounding, const Lanes& lanes) {
    BeginCall();
    const Type to = target.at.type;
    const Type from = source.at.type;
    const Plan plan(lanes, std::max(BitsOf(to), BitsOf(from)));
    const float scale = from == Type::I32 && to == Type::F16 ? core->dequantScale : 1;
    if (!IsOnDevice(to, from, rounding) && !target.at.isPrivate) {
        Report(Severity::WARNING, "no such cast", currentSite, 0,
               "the 910B has no instruction for these types with this RoundMode, and may leave the target as it was");
    }
    Issue(VECTOR, Work::cast, plan.Repeats());
    Run(plan, plan.Placed(target), plan.Placed(source), nullptr, false,
        [&](void* out, const void* in, const void* /*absent*/, uint64_t count) {
            Cast({out, to}, {in, from}, rounding, scale, count);
        });
}

// In counter mode, Copy alone moves the whole count on each repeat.
void CopyRepeats(const Operand& target, const Operand& source, const Lanes& lanes) {
    if (!core->counting) {
        Compute(Op::COPY, target, source, nullptr, lanes);
        return;
    }
    BeginCall();
    const Plan plan(lanes, BitsOf(target.at.type));
    Issue(VECTOR, Work::copy, uint64_t{plan.Repeats()} * lanes.repeats);
    const auto rowOf = [](Operand operand, uint32_t repeat) {
        operand.at.address = AddressOf(operand, repeat, 0);
        operand.repeatStride = 8 * operand.blockStride;
        return operand;
    };
    for (uint32_t repeat = 0; repeat < lanes.repeats; ++repeat) {
        ComputeRepeats(Op::COPY, plan, rowOf(target, repeat), rowOf(source, repeat), nullptr);
    }
}

// The device's library sets one block on the scalar unit, and adds to it: a call for each block, then each repeat.
void Sequence(const Operand& target, double first, double step, const Lanes& lanes) {
    BeginCall();
    const Type type = target.at.type;
    const Plan plan(lanes, BitsOf(type));
    const Operand placed = plan.Placed(target);
    plan.EachRepeat([&](uint32_t repeat, const Pass& pass) {
        const uint32_t calls = repeat == 0 ? CeilDiv(uint64_t{pass.length} * BytesOf(type), BLOCK_BYTES) : 1;
        if (repeat == 0) {
            Write(SCALAR, target.at, {target.at.address, BytesOf(type)});
            Issue(SCALAR, Work::scalar_write, BLOCK_BYTES / BytesOf(type));
        }
        for (uint32_t call = 0; call < calls; ++call) {
            Issue(VECTOR, Work::scalar, 1);
        }
    });
    plan.Write(placed);
    plan.EachRepeat([&](uint32_t repeat, const Pass& pass) {
        float floats[CHUNK];
        int64_t integers[CHUNK];
        alignas(16) uint8_t result[REPEAT_BYTES];
        for (uint32_t lane = 0; lane < pass.length; ++lane) {
            const double value = first + step * (repeat * plan.Width() + lane);
            floats[lane] = static_cast<float>(value);
            integers[lane] = IsFloat(type) ? 0 : static_cast<int64_t>(value);
        }
        IsFloat(type) ? PutFloats({result, type}, floats, pass.length)
                      : PutIntegers({result, type}, integers, pass.length);
        PutLanes(placed, repeat, pass, result);
    });
}

}  // namespace tiletune
