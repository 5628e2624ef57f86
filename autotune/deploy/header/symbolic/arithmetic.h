// Python's integer arithmetic, for the code that was traced from it.

using Int = std::int64_t;

inline Int Min(Int a, Int b) { return a < b ? a : b; }
inline Int Max(Int a, Int b) { return a < b ? b : a; }
inline Int FloorDiv(Int a, Int b) { return a / b - (a % b != 0 && (a < 0) != (b < 0)); }
inline Int FloorMod(Int a, Int b) { return a % b != 0 && (a < 0) != (b < 0) ? a % b + b : a % b; }

// These are false on an overflow. The least int64 counts as one, because negating or dividing it would overflow.
inline bool Add(Int a, Int b, Int& sum) { return !__builtin_add_overflow(a, b, &sum) && sum != INT64_MIN; }
inline bool Multiply(Int a, Int b, Int& product) {
    return !__builtin_mul_overflow(a, b, &product) && product != INT64_MIN;
}
