//! Finding the name that a misspelling was meant to be.

/// The candidate closest to `wanted`, if any is close enough to be a likely slip. Ties go to the first
/// in alphabetical order, so the order of `candidates` does not matter.
pub fn nearest_name<S: AsRef<str>>(
    wanted: &str,
    candidates: impl IntoIterator<Item = S>,
) -> Option<S> {
    let wanted: Vec<char> = wanted.to_lowercase().chars().collect();
    let allowed = match wanted.len() {
        0..=3 => 1,
        4..=11 => 2,
        12..=200 => 3,
        _ => return None,
    };
    candidates
        .into_iter()
        .filter(|candidate| candidate.as_ref().chars().count().abs_diff(wanted.len()) <= allowed)
        .map(|candidate| {
            let letters: Vec<char> = candidate.as_ref().to_lowercase().chars().collect();
            (edit_distance(&wanted, &letters), candidate)
        })
        .filter(|(distance, _)| *distance <= allowed)
        .min_by(|a, b| (a.0, a.1.as_ref()).cmp(&(b.0, b.1.as_ref())))
        .map(|(_, candidate)| candidate)
}

/// ` Did you mean "name"?`, with its leading space, or nothing. Made to end a detail.
pub fn did_you_mean<S: AsRef<str>>(
    wanted: &str,
    candidates: impl IntoIterator<Item = S>,
) -> String {
    nearest_name(wanted, candidates)
        .map_or_else(String::new, |name| format!(" Did you mean \"{}\"?", name.as_ref()))
}

/// Insertions, deletions, replacements and swaps of neighbours each cost one.
fn edit_distance(a: &[char], b: &[char]) -> usize {
    let mut previous = vec![0; b.len() + 1];
    let mut before_previous = previous.clone();
    let mut row: Vec<usize> = (0..=b.len()).collect();
    for i in 0..a.len() {
        (before_previous, previous, row) = (previous, row, before_previous);
        row[0] = i + 1;
        for j in 0..b.len() {
            let mut best =
                (previous[j] + usize::from(a[i] != b[j])).min(previous[j + 1] + 1).min(row[j] + 1);
            if i > 0 && j > 0 && a[i] == b[j - 1] && a[i - 1] == b[j] {
                best = best.min(before_previous[j - 1] + 1);
            }
            row[j + 1] = best;
        }
    }
    row[b.len()]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn suggests_only_likely_slips() {
        let names = ["length", "lower", "max", "min"];
        assert_eq!(nearest_name("lenght", names), Some("length"));
        assert_eq!(nearest_name("LOWER", names), Some("lower"));
        assert_eq!(nearest_name("mxa", names), Some("max"));
        assert_eq!(nearest_name("mix", ["min", "max"]), Some("max"));
        assert_eq!(nearest_name("foo", names), None);
    }
}
