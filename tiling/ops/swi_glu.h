inline std::optional<Tiling> LookupSwiGlu(Chip chip, const Shape& x, std::string_view dtype, std::int64_t dim = -1) {
    const Query query(chip, "SwiGlu", {x}, dtype, {{"dim", dim}});
    const auto rank = static_cast<std::int64_t>(x.size());
    if (dim < -rank || dim >= rank || detail::Count(x) == 0) return std::nullopt;
    const auto cut = x.begin() + (dim < 0 ? dim + rank : dim);
    if (*cut % 2 != 0) return std::nullopt;
    return query.Find(dtype, {detail::Count(Shape(x.begin(), cut)), detail::Count(Shape(cut, x.end())) / 2});
}
