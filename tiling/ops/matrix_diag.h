inline std::optional<Tiling> LookupMatrixDiag(Chip chip, const Shape& x, std::int64_t element_bytes) {
    const Query query(chip, "MatrixDiag", {x}, DtypeOfSize(element_bytes));
    const std::int64_t count = detail::Count(x);
    if (x.empty() || count == 0) return std::nullopt;
    return query.Find(std::to_string(element_bytes) + " B", {count / x.back(), x.back()});
}
