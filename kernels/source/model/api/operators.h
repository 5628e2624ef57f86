// Operators on whole tensors, as in `z = x + y`. The assignment runs the instruction, over all of its target.
#pragma once

#include "api/elementwise.h"
#include "api/selection.h"

namespace tiletune {

template <class T, auto WHAT>
struct Pending {
    const AscendC::LocalTensor<T>& a;
    const AscendC::LocalTensor<T>& b;

    template <class U>
    void RunInto(const AscendC::LocalTensor<U>& dst) const {
        if constexpr (std::is_same_v<decltype(WHAT), Comparison>) {
            AscendC::Compare(dst, a, b, WHAT, a.GetSize());
        } else {
            const Operand second{b.place.at};
            Compute(WHAT, {dst.place.at}, {a.place.at}, &second, Counted(dst.GetSize()));
        }
    }
};

}  // namespace tiletune

#define TILETUNE_OPERATOR(symbol, WHAT)                                                                      \
    template <class T>                                                                                       \
    tiletune::Pending<T, tiletune::WHAT> operator symbol(const LocalTensor<T>& a, const LocalTensor<T>& b) { \
        return {a, b};                                                                                       \
    }

namespace AscendC {

TILETUNE_OPERATOR(+, Op::ADD)
TILETUNE_OPERATOR(-, Op::SUB)
TILETUNE_OPERATOR(*, Op::MUL)
TILETUNE_OPERATOR(/, Op::DIV)
TILETUNE_OPERATOR(&, Op::AND)
TILETUNE_OPERATOR(|, Op::OR)
TILETUNE_OPERATOR(<, Comparison::LT)
TILETUNE_OPERATOR(>, Comparison::GT)
TILETUNE_OPERATOR(==, Comparison::EQ)
TILETUNE_OPERATOR(<=, Comparison::LE)
TILETUNE_OPERATOR(>=, Comparison::GE)
TILETUNE_OPERATOR(!=, Comparison::NE)

}  // namespace AscendC

#undef TILETUNE_OPERATOR
