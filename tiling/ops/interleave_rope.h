// Both of the operator's dtypes take the same tiling.
inline std::optional<Tiling> LookupInterleaveRope(Chip chip, const Shape& x, const Shape& cos_shape,
                                                  const Shape& sin_shape) {
    const Query query(chip, "InterleaveRope", {x, cos_shape, sin_shape}, "float16");
    if (x.size() != 4 || x[3] != 64 || sin_shape != cos_shape) return std::nullopt;
    const bool per_batch = cos_shape == Shape{x[0], 1, 1, 64};
    if (!per_batch && cos_shape != Shape{x[0], 1, x[2], 64}) return std::nullopt;
    return query.Find(per_batch ? "per batch" : "per position", {x[0], x[1], x[2]});
}
