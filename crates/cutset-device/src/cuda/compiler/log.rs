//! Reads a build's log.

/// The bytes that a kernel's threads store for want of registers. `lowered` is its name in the cubin.
pub(super) fn spills(log: &str, lowered: &str) -> u64 {
    let heading = format!("Function properties for {lowered}");
    let figures = log.lines().skip_while(|line| !line.ends_with(&heading)).nth(1).unwrap_or_default();
    let before = figures.split_once(" bytes spill stores").map_or("", |(before, _)| before);
    before.rsplit(' ').next().and_then(|bytes| bytes.parse().ok()).unwrap_or(0)
}

/// What is left are the warnings and the errors.
pub(super) fn without_figures(log: &str) -> String {
    let has_figures = |line: &str| line.starts_with("ptxas info") || line.contains(" bytes spill stores");
    log.lines().filter(|line| !has_figures(line)).collect::<Vec<_>>().join("\n").trim().to_owned()
}

pub(super) fn undefined_names(log: &str) -> impl Iterator<Item = &str> {
    log.lines().filter_map(|line| line.split_once("error: identifier \"")?.1.strip_suffix("\" is undefined"))
}
