// The lanes that a vector instruction works on, and where its operands keep them. All three overloads come to this.
#pragma once

#include "runtime/core.h"

namespace tiletune {

// Consecutive repeats that have one mask.
struct Pass {
    uint32_t first;
    uint32_t repeats;
    uint32_t length;  // up to the last lane that is on
    bool hasHoles;
    uint64_t bits[2];

    [[nodiscard]] bool IsOn(uint32_t lane) const {
        return lane < length && (!hasHoles || (bits[lane / 64] >> lane % 64 & 1) != 0);
    }

    template <class Visit>
    void EachRun(Visit visit) const {
        for (uint32_t lane = 0; lane < length; ++lane) {
            const uint32_t start = lane;
            for (lane = hasHoles ? lane : length; IsOn(lane);) {
                ++lane;
            }
            if (lane > start) {
                visit(start, lane - start);
            }
        }
    }
};

class Plan {
public:
    // Sets the mask register as the instruction does. The widest operand decides how many lanes a repeat has.
    Plan(const Lanes& lanes, uint32_t widestBits);

    // For an instruction that ignores the mask.
    static Plan Whole(uint32_t repeats, uint32_t bits);

    [[nodiscard]] uint32_t Width() const { return width_; }
    [[nodiscard]] uint32_t Repeats() const { return passes_[0].repeats + passes_[1].repeats; }
    [[nodiscard]] uint64_t Count() const { return count_; }  // of elements, if only the last repeat has lanes off
    [[nodiscard]] bool IsDense(const Operand& operand) const;

    // An operand with the strides that it has in this instruction.
    [[nodiscard]] Operand Placed(Operand operand) const;

    void Read(const Operand& operand) const { Access(operand, tiletune::Read); }
    void Write(const Operand& operand) const { Access(operand, tiletune::Write); }

    template <class Visit>
    void EachPass(Visit visit) const {
        visit(passes_[0]);
        visit(passes_[1]);
    }

    template <class Visit>
    void EachRepeat(Visit visit) const {
        for (const Pass& pass : passes_) {
            for (uint32_t repeat = pass.first; repeat < pass.first + pass.repeats; ++repeat) {
                visit(repeat, pass);
            }
        }
    }

private:
    Plan() = default;
    void Access(const Operand& operand, void (*access)(Pipe, const Ub&, Span)) const;

    uint32_t width_ = 0;
    bool isPacked_ = false;
    uint64_t count_ = 0;
    Pass passes_[2] = {};
};

// One repeat of an operand, with its lanes back to back.
class Register {
public:
    explicit Register(const Operand& operand);
    const uint8_t* Fetch(uint32_t repeat, const Pass& pass);

private:
    Operand operand_;
    alignas(16) uint8_t bytes_[REPEAT_BYTES];
};

uint64_t AddressOf(const Operand& operand, uint32_t repeat, uint32_t byte);
void PutLanes(const Operand& target, uint32_t repeat, const Pass& pass, const uint8_t* values);

}  // namespace tiletune
