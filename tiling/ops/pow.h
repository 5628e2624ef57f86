// `exponent` is the exponent tensor's shape. Its value is on the device, so one entry serves every value.
inline std::optional<Tiling> LookupPow(Chip chip, const Shape& base, const Shape& exponent, std::string_view dtype) {
    const Query query(chip, "Pow", {base, exponent}, dtype);
    if (detail::Count(exponent) == 1) return query.Find(std::string(dtype) + " scalar general", {detail::Count(base)});
    const auto axes = detail::MergeAxes({base, exponent});
    if (!axes) return std::nullopt;
    return query.Find(std::string(dtype) + " broadcast " + axes->pattern, axes->sizes);
}
