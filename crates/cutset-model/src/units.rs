//! Quantities as files and people write them.

/// Every time inside cutset is a whole number of nanoseconds.
pub type Nanos = u64;

const TIME_UNITS: [(&str, f64); 7] =
    [("ns", 1.0), ("us", 1e3), ("µs", 1e3), ("μs", 1e3), ("ms", 1e6), ("s", 1e9), ("min", 6e10)];
const SIZE_UNITS: [(&str, f64); 10] = [
    ("B", 1.0),
    ("kB", 1e3),
    ("KB", 1e3),
    ("MB", 1e6),
    ("GB", 1e9),
    ("TB", 1e12),
    ("KiB", 1024.0),
    ("MiB", (1u64 << 20) as f64),
    ("GiB", (1u64 << 30) as f64),
    ("TiB", (1u64 << 40) as f64),
];
const POWER_UNITS: [(&str, f64); 3] = [("mW", 1e-3), ("kW", 1e3), ("W", 1.0)];
const ENERGY_UNITS: [(&str, f64); 6] =
    [("pJ", 1e-12), ("nJ", 1e-9), ("uJ", 1e-6), ("µJ", 1e-6), ("mJ", 1e-3), ("J", 1.0)];

pub fn parse_time(text: &str) -> Result<Nanos, String> {
    quantity(text, &TIME_UNITS).ok_or_else(|| format!("`{text}` is not a time such as \"5 ms\" (ns, us, ms, s or min)"))
}

pub fn parse_bytes(text: &str) -> Result<u64, String> {
    let size = text.trim().parse().ok().or_else(|| quantity(text, &SIZE_UNITS));
    size.ok_or_else(|| format!("`{text}` is not a size such as \"48 KiB\" (B, kB, MB, GB, KiB, MiB or GiB)"))
}

/// Reads a bandwidth, in bytes per second.
pub(crate) fn parse_bandwidth(text: &str) -> Result<u64, String> {
    let rate = text.trim().strip_suffix("/s").and_then(|size| quantity(size, &SIZE_UNITS)).filter(|rate| *rate > 0);
    rate.ok_or_else(|| format!("`{text}` is not a bandwidth such as \"12 GB/s\""))
}

/// Reads a power, in watts.
pub fn parse_power(text: &str) -> Result<f64, String> {
    amount(text, &POWER_UNITS).ok_or_else(|| format!("`{text}` is not a power such as \"65 W\" (mW, W or kW)"))
}

/// The joules in a unit such as `mJ`.
pub fn joules_in(unit: &str) -> Option<f64> {
    amount(&format!("1 {unit}"), &ENERGY_UNITS)
}

fn quantity(text: &str, units: &[(&str, f64)]) -> Option<u64> {
    amount(text, units).map(|amount| amount.round() as u64)
}

fn amount(text: &str, units: &[(&str, f64)]) -> Option<f64> {
    units.iter().find_map(|(unit, scale)| {
        let amount = text.trim().strip_suffix(unit)?.trim().replace('_', "").parse::<f64>().ok()? * scale;
        (0.0..i64::MAX as f64).contains(&amount).then_some(amount)
    })
}

pub fn format_time(time: Nanos) -> String {
    let (unit, scale) = match time {
        0..1_000 => return format!("{time} ns"),
        1_000..999_500 => ("µs", 1e3),
        999_500..999_500_000 => ("ms", 1e6),
        _ => ("s", 1e9),
    };
    format!("{} {unit}", three_figures(time as f64 / scale))
}

pub fn format_bytes(bytes: u64) -> String {
    match SIZE_UNITS[6..].iter().rev().find(|(_, scale)| bytes as f64 >= *scale) {
        Some((unit, scale)) if bytes as f64 % scale == 0.0 => format!("{} {unit}", bytes as f64 / scale),
        Some((unit, scale)) => format!("{} {unit}", three_figures(bytes as f64 / scale)),
        None => format!("{bytes} B"),
    }
}

pub fn three_figures(amount: f64) -> String {
    let decimals = if amount == 0.0 { 0.0 } else { (2.0 - amount.abs().log10().floor()).clamp(0.0, 12.0) };
    format!("{amount:.*}", decimals as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantities_read_with_or_without_a_space() {
        assert_eq!(["5ms", "5 ms", "5000 µs", "0.005s"].map(parse_time), [const { Ok(5_000_000) }; 4]);
        assert_eq!(["48 KiB", "48KiB", "49152"].map(parse_bytes), [const { Ok(49_152) }; 3]);
        assert_eq!(parse_bandwidth("12 GB/s"), Ok(12_000_000_000));
    }

    #[test]
    fn a_time_needs_a_unit_and_a_sane_amount() {
        assert!(["5", "-1 ms", "1,5 ms", "nan s", "1e30 s"].iter().all(|text| parse_time(text).is_err()));
    }

    #[test]
    fn quantities_print_with_three_figures() {
        assert_eq!([12, 1_234, 999_600, 45_600_000].map(format_time), ["12 ns", "1.23 µs", "1.000 ms", "45.6 ms"]);
        assert_eq!([100, 49_152, 1_500_000].map(format_bytes), ["100 B", "48 KiB", "1.43 MiB"]);
    }
}
