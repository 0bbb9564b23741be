//! Suggestions for misspelt names.

/// Names whose lengths differ by more are not compared, since an edit distance is slow to work out.
const MAX_LENGTH_DIFFERENCE: usize = 4;

/// Nobody types a longer name, and the distance takes a time that is quadratic in the length.
const MAX_LENGTH: usize = 256;

/// Suggests the known name that is nearest to `wrong`, if one is near enough to be a slip.
pub fn did_you_mean<'a>(wrong: &str, known: impl IntoIterator<Item = &'a str>) -> Option<String> {
    if wrong.len() > MAX_LENGTH {
        return None;
    }
    let lowercase = wrong.to_lowercase();
    let max_distance = (wrong.len() + 1) / 3;
    let (distance, nearest) = known
        .into_iter()
        .filter(|name| name.len().abs_diff(wrong.len()) <= MAX_LENGTH_DIFFERENCE)
        .map(|name| (strsim::osa_distance(&lowercase, &name.to_lowercase()), name))
        .min_by_key(|(distance, _)| *distance)?;
    (distance <= max_distance).then(|| format!("did you mean `{nearest}`?"))
}
