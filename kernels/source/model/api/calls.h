// What the API's headers ask of the runtime. They are compiled with every kernel, so they only describe each call.
#pragma once

#include <cstdint>

#include "api/numbers.h"

namespace tiletune {

constexpr uint32_t BLOCK_BYTES = 32;
constexpr uint32_t REPEAT_BYTES = 256;
// Beyond the largest UB lie a few buffers that only the model's own library routines use.
constexpr uint32_t PRIVATE_START = 256 * 1024;
constexpr uint32_t PRIVATE_BYTES = 384 * 1024;
constexpr uint32_t PRIVATE_BUFFERS = 4;

enum class Type : uint8_t { F16, BF16, F32, F64, I4, I8, U8, I16, U16, I32, U32, I64, U64 };

template <class T>
consteval Type TypeOf() {
    using Bare = std::remove_cv_t<T>;
    constexpr bool IS_SIGNED = std::is_signed_v<Bare> || std::is_same_v<Bare, char>;
    if (std::is_same_v<Bare, half> || std::is_same_v<Bare, bfloat16_t>) {
        return std::is_same_v<Bare, half> ? Type::F16 : Type::BF16;
    }
    if (std::is_floating_point_v<Bare>) {
        return sizeof(Bare) == 4 ? Type::F32 : Type::F64;
    }
    if (std::is_same_v<Bare, Int4>) {
        return Type::I4;
    }
    switch (sizeof(Bare)) {
        case 1:
            return IS_SIGNED ? Type::I8 : Type::U8;
        case 2:
            return IS_SIGNED ? Type::I16 : Type::U16;
        case 4:
            return IS_SIGNED ? Type::I32 : Type::U32;
        default:
            return IS_SIGNED ? Type::I64 : Type::U64;
    }
}

// A place in UB, and the end of the buffer that it was taken from.
struct Ub {
    uint32_t address;
    uint32_t end;
    Type type;
    bool exists;
    bool isPrivate = false;
};

// An operand of a vector instruction: a tensor with its strides in blocks, or else a scalar.
struct Operand {
    Ub at;
    uint32_t blockStride = 1;
    uint32_t repeatStride = 8;
    const void* scalar = nullptr;
};

// Which lanes an instruction works on, and how it leaves the mask register.
struct Lanes {
    enum Form : uint8_t {
        COUNT,  // `low` elements, back to back. The register is left full.
        FIRST,  // the first `low` lanes of each repeat
        BITS,   // a bit for each lane
        KEEP,   // as the register stands
    };
    Form form;
    uint64_t low;
    uint64_t high;
    uint32_t repeats;
};

// clang-format off
enum class Op : uint8_t {
    COPY, ADD, SUB, MUL, DIV, MAX, MIN, AND, OR, XOR, NOT, SHIFT_LEFT, SHIFT_RIGHT, SHIFT_RIGHT_ROUNDED, ABS, RELU,
    LEAKY_RELU, EXP, LN, SQRT, RSQRT, RECIPROCAL, ADD_RELU, SUB_RELU,
    MUL_ADD_DST, DST_MUL_ADD, DST_MUL_ADD_RELU,  // these three read their target too
    // The library's routines.
    SIGMOID, TANH, GELU, FASTER_GELU, SILU, SWISH, ERF, ERFC, SIN, COS, TAN, ASIN, ACOS, ATAN, SINH, COSH, ASINH, ACOSH,
    ATANH, LOG2, LOG10, LGAMMA, POWER, FMOD, SIGN, FRAC, FLOOR, CEIL, ROUND, TRUNC,
};
// clang-format on

enum class Rounding : uint8_t { CAST_NONE, CAST_RINT, CAST_FLOOR, CAST_CEIL, CAST_ROUND, CAST_TRUNC, CAST_ODD };
enum class Comparison : uint8_t { LT, GT, EQ, LE, GE, NE };
enum class Selection : uint8_t { VSEL_CMPMASK_SPR, VSEL_TENSOR_SCALAR_MODE, VSEL_TENSOR_TENSOR_MODE };
enum class Order : uint8_t { ORDER_VALUE_INDEX, ORDER_INDEX_VALUE, ORDER_ONLY_VALUE, ORDER_ONLY_INDEX };
enum class Group : uint8_t { PAIR, BLOCK, REPEAT };

enum Pipe : uint8_t { LOAD, VECTOR, STORE, SCALAR, PIPES };

// A pipe that signals, and the one that waits for it.
struct Route {
    Pipe from;
    Pipe to;
};

// A transfer's rows. Strides are in bytes, from start to start.
struct Rows {
    uint32_t count;
    uint64_t bytes;
    uint64_t sourceStride;
    uint64_t targetStride;
};

// What a load puts around each row, in elements.
struct Padding {
    bool isSet;
    uint32_t left;
    uint32_t right;
    const void* value;
};

// One of a queue's buffers.
struct Buffer {
    uint32_t address;
    uint32_t bytes;
    int32_t handle;
};

// The launch.
int64_t BlockIndex();
int64_t BlockCount();
uint64_t TilingKey();
uint8_t* Workspace();
void* PointerArgument(uint32_t index);
void ScalarArgument(void* target, uint32_t bytes, uint32_t alignment, uint32_t& offset);
[[noreturn]] void Refuse(const char* what);
[[noreturn]] void Abort(const char* why);
void Enter();  // the kernel, which each program defines

// Order within a core, and among cores.
void SetFlag(Route route, int32_t id);
void WaitFlag(Route route, int32_t id);
void Barrier(Pipe pipe);  // PIPES for all
int8_t FreeFlag(Route route, bool reserve);
void ReleaseFlag(Route route, int32_t id);
void SyncBlocks(int64_t count);
void Signal(int64_t block, int32_t id);
void AwaitSignal(int64_t block, int32_t id);

// Buffers and queues. A queue's number is never 0.
void*& CurrentPipe();
uint32_t UbBytes();
void ResetPipe();
void NoteReserved(uint64_t end);
int32_t NewQueue(Route route, uint32_t depth, uint32_t address, uint32_t count, uint32_t bytes);
Buffer Allocate(int32_t queue);
void Enqueue(int32_t queue, int32_t handle, const Route* route);
Buffer Dequeue(int32_t queue, int32_t handle);
void Free(int32_t queue, int32_t handle);
void DrainQueue(int32_t queue);
void DrainQueues();
uint32_t QueuedCount(int32_t queue);
uint32_t IdleCount(int32_t queue);

// The scalar unit.
void ReadScalar(const Ub& at, void* value, uint32_t bytes);
void WriteScalar(const Ub& at, const void* value, uint32_t bytes);
void* ExposeScalar(const Ub& at, uint32_t bytes);
uint8_t* ExposeUb(const Ub& at);
Ub UbAt(uint64_t pointer, Type type);
void ReadGlobal(const void* at, void* value, uint32_t bytes);
void WriteGlobal(void* at, const void* value, uint32_t bytes);
void* ExposeGlobal(void* at, uint32_t bytes);
void ConvertScalar(void* target, Type to, const void* source, Type from, Rounding rounding);

// Transfers.
void Load(const Ub& target, const void* source, const Rows& rows, const Padding* padding);
void Store(void* target, const Ub& source, const Rows& rows);
void Move(const Ub& target, const Ub& source, const Rows& rows);
void FillGlobal(void* target, uint64_t count, const void* value, Type type);
void SetAtomic(Op op, Type type);  // COPY for none
void SetAtomicType(Type type);

// Vector instructions.
void SetCounting(bool counting);
void SetMask(const Lanes& lanes);
void SetDequantScale(float scale);
void Compute(Op op, const Operand& target, const Operand& a, const Operand* b, const Lanes& lanes);
void Convert(const Operand& target, const Operand& source, Rounding rounding, const Lanes& lanes);
void CopyRepeats(const Operand& target, const Operand& source, const Lanes& lanes);
void Sequence(const Operand& target, double first, double step, const Lanes& lanes);
void Compare(const Ub* target, const Operand& a, const Operand& b, Comparison how, uint32_t repeats);
void Select(const Operand& target, const Ub* bits, const Operand& a, const Operand* b, Selection how,
            const Lanes& lanes);
void SetCompareRegister(const Ub& source);
void GetCompareRegister(const Ub& target);
void ReduceGroups(Op op, Group group, const Ub& target, uint32_t targetStride, const Operand& source,
                  const Lanes& lanes, Order order);
void ReduceAll(Op op, const Ub& target, const Operand& source, const Ub* scratch, const Lanes& lanes, bool withIndex);
void ReadReduction(void* value, void* index, uint32_t bytes);
void SpreadBlocks(const Operand& target, const Ub& source, uint32_t repeats);
void Gather(const Operand& target, const Ub& source, const Ub& offsets, uint32_t base, const Lanes& lanes);
void GatherBlocks(const Operand& target, const Ub& source, const Ub& offsets, uint32_t repeats);
uint64_t GatherByMask(const Ub& target, const Operand& source, const Operand* bits, uint32_t pattern, uint32_t count,
                      uint32_t repeats);
uint64_t GatheredCount();  // what that last returned
void TransposeBlocks(const Ub* targets, const Ub* sources, uint32_t repeats, uint32_t targetStride,
                     uint32_t sourceStride, bool targetHigh, bool sourceHigh);
void SortRuns(const Ub& target, const Ub& scores, const Ub& indices, uint32_t runs, uint32_t length);
void MergeRuns(const Ub& target, const Ub* sources, const uint16_t* lengths, uint32_t lists, uint32_t repeats,
               bool stopWhenOneEnds);
void ReadMerged(uint16_t* counts);

// For the library's routines, which the model runs whole.
void UseScratch(const Ub& at, uint32_t bytes);
void RunningSums(const Ub& target, const Ub& source, uint32_t rows, uint32_t length, bool alongRows);
void TakeFields(const Ub& target, const Ub& sorted, uint32_t offset, uint32_t count);
void Broadcast(const Ub& target, const Ub& source, const uint32_t* targetShape, const uint32_t* sourceShape);
void ReduceRows(Op op, const Ub& target, uint32_t copies, const Ub& source, uint32_t rows, uint32_t length,
                uint32_t stride);

}  // namespace tiletune
