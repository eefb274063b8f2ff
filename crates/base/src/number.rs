//! How numbers are written.

/// Formats `value` to `digits` significant digits, or to a whole number if that has more. Only a very large or a very
/// small one gets an exponent.
pub fn significant(value: f64, digits: usize) -> String {
    let beyond_first = digits.saturating_sub(1);
    // Rounding may add a digit in front, as when 9.996 becomes 10.0.
    match format!("{value:.beyond_first$e}").parse().unwrap_or(value).abs() {
        0.0 => "0".into(),
        size @ 1e-4..1e7 => format!("{value:.*}", (beyond_first as f64 - libm::log10(size).floor()).max(0.0) as usize),
        _ => format!("{value:.beyond_first$e}"),
    }
}

/// Formats `value` to `decimals` places. A value that rounds to zero gets no minus sign.
pub fn fixed(value: f64, decimals: usize) -> String {
    let text = format!("{value:.decimals$}");
    if text.parse() == Ok(0.0) { text.replace('-', "") } else { text }
}

/// Gives every NaN the same bits. Arithmetic leaves their sign to the processor and the compiler.
pub fn canonical(value: f64) -> f64 {
    if value.is_nan() { f64::from_bits(0x7ff8 << 48) } else { value }
}
